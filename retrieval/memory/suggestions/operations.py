"""Listing, accepting and dismissing suggestions. None is an MCP tool, because the choice is a person's."""

import textwrap
from dataclasses import replace
from pathlib import Path

from conversations import index
from conversations.access import MAINTAINER
from conversations.lib.errors import NotFoundError, UsageError, blaming
from conversations.lib.operations import operation
from conversations.masking import masked_line
from conversations.masking.restoring import restored
from conversations.models import Event
from conversations.projects import catalog, paths
from conversations.projects.catalog import Project
from retrieval import threads
from retrieval.memory import changes, describing, lookup
from retrieval.memory.answers import MemoryDetails
from retrieval.memory.suggestions import findings, instructions, mining, verdicts
from retrieval.memory.suggestions.answers import (
    AgentInstructions,
    Suggestion,
    SuggestionEvidence,
    Suggestions,
    SuggestionState,
)
from retrieval.memory.suggestions.findings import Finding, Sighting
from retrieval.memory.suggestions.projector import ACCEPTED, DISMISSED, OPEN
from retrieval.memory.suggestions.request import AcceptRequest, DismissRequest, InstructionsRequest, SuggestionsRequest
from retrieval.memory.suggestions.verdicts import Verdicts

MEMORY_KINDS = {"preference": "rule", "command": "rule", "decision": "decision", "error": "incident"}


@operation()
def suggestions(request: SuggestionsRequest) -> Suggestions:
    """What a project's history shows to be worth keeping: preferences, decisions, commands and recurring errors."""
    wanted_state = DISMISSED if request.dismissed else OPEN
    with index.reading():
        project = _project(request.project)
        given = Verdicts(project)
        found = [finding for finding in mining.mine(project) if given.state_of(finding) == wanted_state]
        shown = [_described(_fitted(finding)) for finding in found[: request.limit]]
        return Suggestions(catalog.shown_name(project.main), shown, len(found), request.dismissed)


@operation(role=MAINTAINER)
def accept(request: AcceptRequest) -> MemoryDetails:
    """Keep a suggestion as a memory that cites its evidence, in your own words if you give them."""
    with index.reading():
        project, finding = _find(request.id)
        verdict = Verdicts(project).on(finding)
        if verdict and verdict.state == ACCEPTED:
            raise UsageError(f"It was accepted already, as {masked_line(verdict.memory_id, 40)}. Nothing was stored.")
        finding = _fitted(finding)
        event = Event.objects.get(pk=finding.evidence[0].event.pk)
        with blaming("title"):
            title = finding.title if request.title is None else restored(request.title, finding.title)
        with blaming("body"):
            body = finding.body if request.body is None else restored(request.body, finding.body)
        memory_id = changes.add(MEMORY_KINDS[finding.kind], title, body, project.main, thread=event.thread, event=event)
        verdicts.record(verdict.suggestion_id if verdict else finding.id, finding, project, ACCEPTED, memory_id)
        return describing.details(lookup.memory(memory_id))


@operation(role=MAINTAINER)
def dismiss(request: DismissRequest) -> SuggestionState:
    """Drop a suggestion for good, even if the history repeats it."""
    state = OPEN if request.undo else DISMISSED
    with index.reading():
        project, finding = _find(request.id)
        verdict = Verdicts(project).on(finding)
        if verdict and verdict.state == ACCEPTED:
            memory_id = masked_line(verdict.memory_id, 40)
            raise UsageError(f"It was accepted. To retire it, run `threadark memory deprecate {memory_id}`.")
        verdicts.record(verdict.suggestion_id if verdict else finding.id, finding, project, state)
    return SuggestionState(finding.id, _fitted(finding).title, state)


@operation()
def agent_instructions(request: InstructionsRequest) -> AgentInstructions:
    """The accepted suggestions, as Markdown for AGENTS.md or CLAUDE.md."""
    with index.reading():
        project = _project(request.project)
        return AgentInstructions(catalog.shown_name(project.main), instructions.markdown(project))


def _project(asked: str) -> Project:
    asked = asked or str(Path.cwd())
    known = catalog.current()
    if paths.is_path(asked) or known.recorded(asked):
        location = known.locate(catalog.absolute(asked))
        fitting = [location.project] if location else []
    else:
        fitting = known.named(asked)
    if not fitting:
        raise NotFoundError(f"No archived project fits {masked_line(asked, 200)!r}. `threadark projects` lists them.")
    if len(fitting) > 1:
        directories = ", ".join(masked_line(project.main, 200) for project in fitting)
        raise UsageError(f"Several projects have that name. Give one's directory: {directories}.")
    return fitting[0]


def _find(suggestion_id: str) -> tuple[Project, Finding]:
    """An id that a suggestion had before older history arrived still finds it."""
    for project in catalog.current().projects:
        if not any(suggestion_id.startswith(findings.id_start(path)) for path in project.paths):
            continue
        for finding in mining.mine(project):
            if any(sighting.id == suggestion_id for sighting in finding.sightings):
                return project, finding
    raise NotFoundError(
        f"No suggestion has the id {masked_line(suggestion_id, 40)!r}. `threadark memory suggestions` lists them."
    )


def _fitted(finding: Finding) -> Finding:
    """Moves a sentence that is too long for a memory's title to the body."""
    title = textwrap.shorten(finding.title, changes.MAX_TITLE, placeholder="…")
    if len(finding.title) <= changes.MAX_TITLE:
        return replace(finding, title=title)
    return replace(finding, title=title, body=f"{finding.title} {finding.body}".strip())


def _described(finding: Finding) -> Suggestion:
    return Suggestion(
        id=finding.id,
        kind=finding.kind,
        title=finding.title,
        body=finding.body,
        count=len(finding.sightings),
        sessions=finding.sessions,
        evidence=[_evidence(sighting) for sighting in finding.evidence],
    )


def _evidence(sighting: Sighting) -> SuggestionEvidence:
    event = sighting.event
    return SuggestionEvidence(
        thread_id=event.thread.uid,
        event=event.number,
        at=threads.iso(event.at),
        speaker=event.kind,
        quote=sighting.quote,
        url=f"{threads.url(event.thread)}#e{event.number}",
    )
