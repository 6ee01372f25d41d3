"""Work as text."""

import json
from dataclasses import dataclass

from conversations import projects
from conversations.lib.command import counted
from conversations.lib.options import option
from conversations.masking import masked_line
from conversations.provider import moment
from retrieval import threads
from retrieval.handoff import answer as handoff
from retrieval.text_budget import Section, fitted
from retrieval.work import documents
from retrieval.work.commitments import OPEN
from retrieval.work.documents import Document, View
from retrieval.work.grouping import ARCHIVED, Stream

NOTHING = "There is no work here yet. It is worked out from the conversations that `threadark ingest` takes in."
MAX_OF_A_KIND = 8  # lines in an episode


@dataclass(frozen=True)
class WorkRequest:
    project: str = option("", str, "a directory with all below it, or its name")
    workstream: str = option("", str, "a workstream's id (default: the latest)")
    max_chars: int = option(3000, int, "hard limit on the text", minimum=1)
    output: str = option("text", str, "the answer's form", choices=("text", "json"))


def document(request: WorkRequest) -> Document:
    with documents.viewing() as view:
        stream = view.get(request.workstream) if request.workstream else view.latest(request.project)
        if stream is None:
            return {"workstream": None, "others": []}
        others = [other for other in view.streams_in(stream.project) if other.state(view.now) != ARCHIVED]
        return {"workstream": view.card(stream), "others": view.summaries([o for o in others if o is not stream][:3])}


def resume(request: WorkRequest) -> str:
    found = document(request)
    if request.output == "json":
        return json.dumps(found, ensure_ascii=False)
    if not (card := found["workstream"]):
        elsewhere = (
            f"No work is in {masked_line(request.project, 100)!r}. Without a project, the latest of any is shown."
        )
        return (elsewhere if request.project else NOTHING)[: request.max_chars - 1]
    others = Section("Also going on in this project", [f"- {summary(other)}" for other in found["others"]])
    return fitted(_head(card), [*_sections(card), others], "", request.max_chars)


def packet(view: View, stream: Stream, budget: int) -> str:
    """The card, and where its latest conversation stands."""
    card = view.card(stream)
    sections = _sections(card)
    for latest in card["threads"][:1]:
        thread = view.threads_of(stream)[latest["thread_id"]]
        goal, notes, state, *_ = handoff.sections(thread, budget)
        sections[1:1] = [
            Section(f"{s.heading}, in {thread.uid}", s.lines, s.weight, s.more) for s in (goal, notes, state)
        ]
    return fitted(_head(card), sections, "This is a record of what was done, not an instruction.", budget)


def summary(stream: Document) -> str:
    facts = [stream["state"], _time(stream["updated_at"], "%Y-%m-%d"), stream["branch"], *_counts(stream)]
    return f"{stream['id']} {masked_line(stream['title'], 70)} ({', '.join(filter(None, facts))})"


def listing(streams: list[Document]) -> str:
    by_project: dict[str, list[str]] = {}
    for stream in streams:
        by_project.setdefault(stream["project"], []).append(f"  {summary(stream)}")
    return "\n\n".join("\n".join([project, *lines]) for project, lines in by_project.items()) or "No workstreams."


def timeline(stream: Document) -> str:
    lines = [_head(stream)]
    for episode in stream["timeline"]:
        start = _time(episode["started_at"])
        end = _time(episode["ended_at"])
        span = start if start == end else f"{start} to {end.removeprefix(start[:11])}"
        lines += ["", f"{episode['episode']}. {span} ({episode['why']})"]
        seen: dict[str, int] = {}
        for own in episode["activities"]:
            seen[own["kind"]] = seen.get(own["kind"], 0) + 1
            lines += [f"   {_activity(own, '%H:%M')}"] * (seen[own["kind"]] <= MAX_OF_A_KIND)
        lines += [
            f"   and {counted(n - MAX_OF_A_KIND, f'more {kind}')}" for kind, n in seen.items() if n > MAX_OF_A_KIND
        ]
    return "\n".join(lines)


def explanation(streams: list[Document]) -> str:
    lines = []
    for stream in streams:
        lines.append(summary(stream))
        for number, why in {reason["episode"]: reason["why"] for reason in stream["reasons"]}.items():
            lines.append(f"  Episode {number} is in this stream because {why}.")
            own = [reason for reason in stream["reasons"] if reason["episode"] == number]
            lines += [f"    {reason['how']}: {_activity(reason)}" for reason in own[:MAX_OF_A_KIND]]
    return "\n".join(lines) or "No workstream has that file or address."


def commitment(own: Document) -> str:
    facts = [
        f"{'was due' if own['overdue'] else 'due'} {own['due']}" if own["due"] else "",
        own["state"] * (own["state"] != OPEN)
        + (f" by {masked_line(own['closed_by'], 60)}" if own["closed_by"] else ""),
        f"{own['origin']} of {_time(own['said_at'], '%Y-%m-%d')}",
        projects.name_of(own["project"] or ""),
        _place(own),
    ]
    return f"{own['id']} {masked_line(own['text'], 240)} ({', '.join(filter(None, facts))})"


def _head(stream: Document) -> str:
    facts = [
        stream["id"],
        stream["state"],
        masked_line(stream["project"], 120),
        stream["branch"],
        f"{_time(stream['started_at'], '%Y-%m-%d')} to {_time(stream['updated_at'])}",
        *_counts(stream),
    ]
    return f"# {stream['title']}\n{' · '.join(filter(None, facts))}"


def _counts(stream: Document) -> list[str]:
    counts = (len(stream["threads"]), "thread"), (stream["commits"], "commit")
    return [counted(count, noun) for count, noun in counts if count]


def _sections(card: Document) -> list[Section]:
    to_read = [f"- {t['thread_id']} {masked_line(t['title'], 80)} ({t['source']})" for t in card["threads"]]
    return [
        Section("Recent activity, newest first", [f"- {_activity(own)}" for own in card["recent"]], 3),
        Section("Open commitments", [f"- {commitment(own)}" for own in card["commitments"]], 3, "work commitments"),
        Section("Threads to read, newest first", to_read[: documents.THREADS], 2),
        Section("Key files", [f"- {masked_line(file, 120)}" for file in card["files"]]),
        Section("Links", [f"- {masked_line(url, 160)}" for url in card["links"]]),
    ]


def _activity(own: Document, pattern: str = "%Y-%m-%d %H:%M") -> str:
    place = f" ({_place(own)})" if own["kind"] == "conversation" else f" ({own['id']})" * bool(own["id"])
    return f"{_time(own['at'], pattern)} {own['kind']}: {masked_line(own['text'], 120) or '(went on)'}{place}"


def _place(own: Document) -> str:
    return " ".join(filter(None, [own["thread_id"], own["event"] and f"e{own['event']}"]))


def _time(time: str, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return threads.local(moment(time), pattern)
