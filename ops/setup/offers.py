"""What set-up offers, in the order in which it is done."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from django.core.management import call_command

from ops.compacting import schedule
from ops.setup import clients, files, hook_entries, managers, mcp_entries, service, setup_state
from ops.setup.setup_state import Addition, SetupState
from ops.setup.steps import SetupStep, attempt
from retrieval.semantic import settings

MEANING = "meaning"
MEANING_QUESTION = "Search by meaning too (downloads a 23 MB model; about 2 minutes of CPU for 100 long conversations)"
COMPACT = "compact"
WORTH_COMPACTING = 50_000_000  # bytes of sources. A smaller history is not worth a question.
COMPACT_QUESTION = "Compress idle conversations every night (less than half the disk; earlier releases cannot read it)"


@dataclass(frozen=True)
class Offer:
    name: str
    question: str
    action: Callable[[SetupState], str]

    @property
    def group(self) -> str:
        """The flag that answers it, such as `mcp` for `mcp:codex`."""
        return self.name.partition(":")[0]


def available() -> list[Offer]:
    offers = [
        Offer("import", "Import these conversations now", lambda _: _run("ingest")),
        Offer(
            "service",
            "Install the always-on service, which archives new ones as they happen",
            lambda saved: service.install(saved, managers.require()),
        ),
    ]
    for client in filter(lambda client: client.is_present, clients.known()):
        question = f"Let {client.title} search the archive (edits {client.file})"
        offers.append(Offer(f"mcp:{client.name}", question, partial(_connect, client)))
        if client.reads_skills:
            question = f"Teach {client.title} when to search (adds {client.skill})"
            offers.append(Offer(f"skill:{client.name}", question, partial(_add_skill, client)))
    for harness in hook_entries.known():
        if harness.folder.is_dir():
            question = f"Remind {harness.title} of a project's earlier sessions, unasked (adds hooks to {harness.file})"
            offers.append(Offer(f"hooks:{harness.name}", question, partial(hook_entries.install, harness)))
    offers.append(Offer(COMPACT, COMPACT_QUESTION, _compact_nightly))
    # Whoever turned it off by hand is not asked again.
    was_declined = setup_state.load().choices.get(MEANING) is False
    if settings.current().is_on or was_declined:
        offers.append(Offer(MEANING, MEANING_QUESTION, _make_vectors))
    return offers


def carry_out(answers: dict[Offer, bool], backup: Path | None, remote: str | None) -> Iterator[SetupStep]:
    with setup_state.editing() as saved:
        saved.choices |= {offer.name: accepted for offer, accepted in answers.items()}
        saved.save()
        for offer, accepted in answers.items():
            # Before the service starts, since it would download the model at once.
            if offer.name == MEANING and accepted != settings.current().is_on:
                settings.switch(is_on=accepted)
            if offer.name == COMPACT and accepted != schedule.is_nightly():
                schedule.set_nightly(is_on=accepted)
        for offer, accepted in answers.items():
            if accepted:
                yield attempt(offer.name, partial(offer.action, saved))
            else:
                yield SetupStep(offer.name, "declined", f"Declined: {offer.question}.")
    if remote:
        yield attempt("sync", partial(_run, "sync", remote))
    if backup:
        yield attempt("backup", partial(_run, "backup", str(backup)))


def clients_ingest(saved: SetupState) -> bool:
    """With no service, the clients' own servers keep an imported archive current."""
    return saved.choices.get("import", True) and not saved.paths("service")


def _connect(client: clients.McpClient, saved: SetupState) -> str:
    return mcp_entries.connect(saved, client, ingests=clients_ingest(saved))


def _add_skill(client: clients.McpClient, saved: SetupState) -> str:
    files.add(saved, client.skill, clients.SKILL.read_text("utf-8"), Addition("skill"))
    return f"{client.title} has the skill, in {client.skill}."


def _compact_nightly(saved: SetupState) -> str:
    return f"`nightly` compacts what has been idle for {schedule.idle_days():g} days. `threadark compact` does it now."


def _make_vectors(saved: SetupState) -> str:
    """It can take long, so it is left to whatever keeps the archive current, if anything does."""
    if saved.paths("service") or (saved.paths("mcp") and clients_ingest(saved)):
        return "Search by meaning is on. Its vectors are made in the background, for the newest conversations first."
    return _run("embed")


def _run(verb: str, *arguments: str) -> str:
    output = io.StringIO()
    call_command(verb, *arguments, stdout=output)
    return output.getvalue().strip()
