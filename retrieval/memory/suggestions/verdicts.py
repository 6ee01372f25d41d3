"""What a person has said of suggestions. The caller holds `index.reading`."""

from django.db.models import QuerySet

from conversations import access, journal
from conversations.models.fields import among
from conversations.models.memory import SuggestionVerdict
from conversations.projects.catalog import Project
from retrieval.memory import lookup
from retrieval.memory.suggestions import projector
from retrieval.memory.suggestions.findings import Finding


class Verdicts:
    """A verdict covers every wording that its suggestion had, so it holds even if older history changes the id."""

    def __init__(self, project: Project) -> None:
        self._by_fingerprint = {
            fingerprint: verdict for verdict in in_project(project) for fingerprint in verdict.fingerprints
        }

    def on(self, finding: Finding) -> SuggestionVerdict | None:
        verdicts = (self._by_fingerprint.get(sighting.fingerprint) for sighting in finding.sightings)
        return next(filter(None, verdicts), None)

    def state_of(self, finding: Finding) -> str:
        verdict = self.on(finding)
        return verdict.state if verdict else projector.OPEN


def in_project(project: Project) -> QuerySet[SuggestionVerdict]:
    return lookup.rows(SuggestionVerdict).filter(project__in=among(project.paths))


def record(suggestion_id: str, finding: Finding, project: Project, state: str, memory_id: str = "") -> None:
    """Stores no words from the history, so the entry holds nothing to erase when a thread is forgotten."""
    access.require_within(project.main)
    body = {
        "suggestion": suggestion_id,
        "project": project.main,
        "state": state,
        "fingerprints": sorted(finding.fingerprints),
        "memory": memory_id or None,
        "by": access.current().name,
    }
    journal.append(projector.ENTRY_KIND, body)
