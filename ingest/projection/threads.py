"""Turns a parser's outputs into the rows of a log's threads."""

import posixpath
import re
from dataclasses import dataclass, field
from datetime import datetime

from conversations import models
from conversations import provider as api
from conversations.index import fulltext, passages
from conversations.models import ADDED_EVENT_FIELDS, addresses
from conversations.models.fields import pack
from conversations.truth.layout import Layout, NotAnAppendError
from conversations.truth.store import thread_id
from ingest.extract import markers, segments
from ingest.projection import bulk, history
from ingest.projection.batch import Batch
from ingest.projection.calls import CallWriter, OpenCalls
from ingest.projection.clues import ClueWriter
from ingest.projection.parsing import NumberedEvent, Parsed

ANSI_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
ECHO = models.Event.ECHO
EARLIER = models.Event.Standing.EARLIER.value
ABANDONED = models.Event.Standing.ABANDONED.value
MAX_KEYS_IN_MEMORY = 200_000


@dataclass
class WriterState:
    """What a `ThreadWriter` must know to carry on in a later pass. It is saved as JSON."""

    open_calls: OpenCalls = field(default_factory=OpenCalls)
    titles: dict[str, int] = field(default_factory=dict)  # a hash of the last own title, by rank
    title_count: int = 0
    is_rewritten: bool = False
    earlier: list[int] = field(default_factory=list)  # identities of the events that only earlier revisions hold
    dated: list[str] = field(default_factory=list)  # threads whose records have times
    awaited_clues: dict[str, list[str]] = field(default_factory=dict)


class ThreadWriter:
    def __init__(self, batch: Batch, log: models.Log, layout: Layout, state: WriterState, known: list[models.Thread]):
        self.batch = batch
        self.log = log
        self.layout = layout
        self.state = state
        self.calls = CallWriter(batch, state.open_calls)
        self.clues = ClueWriter(batch, state.awaited_clues)
        self.known = {thread.uid: thread for thread in known}
        self.threads: dict[str | None, models.Thread] = {}  # by inline sub-agent; None is the log's own
        self.keys: set[tuple[int, int]] = set()  # the thread and key of each event seen
        self.stored: set[int] = set()  # threads with events in the index whose keys are not in `keys`
        self.earlier = set(state.earlier)
        if log.name.startswith("threads/"):
            self._thread(None)

    def write(self, output: Parsed) -> None:
        if isinstance(output, api.Title):
            self._write_title(output)
        elif None not in self.threads:
            return  # A shared file has nothing to give but titles.
        elif isinstance(output, NumberedEvent):
            self._write_event(output)
        elif isinstance(output, api.Anchor):
            self.batch.add(models.Anchor, (self.threads[None].pk, self._key("anchor", output.id)))
        elif isinstance(output, api.Usage):
            self._write_usage(output)
        elif isinstance(output, api.Facts):
            self._write_facts(output)
        elif isinstance(output, api.Abandon):
            self._abandon(output)
        else:
            self._reclassify(output)

    def finish(self) -> None:
        for thread in self.threads.values():
            if thread.uid not in self.state.dated and self.layout.modified:
                thread.started_at, thread.updated_at = sorted(map(datetime.fromisoformat, self.layout.modified))
            if not thread.is_named:
                self.batch.untitled.add(thread.pk)

    def _key(self, *names: str) -> int:
        return api.fingerprint("\0".join([self.log.source, *names]))

    def _thread(self, agent: str | None) -> models.Thread:
        if thread := self.threads.get(agent):
            return thread
        uid = self.log.name.rpartition("/")[2].removesuffix(".jsonl")
        session_id = self.layout.header.get("session_id", uid)
        parent = self.layout.parent or ""
        if agent is not None:
            uid = thread_id(self.log.source, agent, f"inline/{uid}")
            parent = session_id
            session_id = agent
        thread = self.known.get(uid)
        if thread is None or not thread.source:
            key = thread.id if thread else next(self.batch.thread_keys)
            thread = models.Thread(pk=key, uid=uid, log_id=self.log.pk, source=self.log.source)
            thread.session_id = session_id
            thread.parent_session_id = parent
            thread.is_agent = bool(parent)
            self.batch.add(models.Anchor, (thread.id, self._key("thread", uid)))
            self.batch.add(models.Anchor, (thread.id, self._key("session", session_id)))
        elif thread.event_count:
            self.stored.add(thread.id)
        self.threads[agent] = thread
        self.batch.open.append(thread)
        return thread

    def _update_thread(self, thread: models.Thread, at: datetime | None, project: str, branch: str, model: str) -> None:
        if at and thread.updated_at and thread.started_at and thread.uid in self.state.dated:
            if at > thread.updated_at:
                thread.updated_at = at
            elif at < thread.started_at:
                thread.started_at = at
        elif at:
            self.state.dated.append(thread.uid)
            thread.started_at = thread.updated_at = at
        thread.project = thread.project or project
        if branch and branch != thread.branch:
            thread.branch = branch
            thread.branches = sorted({*thread.branches, branch})
        if model and model != thread.model:
            thread.model = model
            thread.model_names = sorted({*thread.model_names, model})

    def _write_facts(self, facts: api.Facts) -> None:
        thread = self._thread(facts.agent)
        self._update_thread(thread, facts.at, facts.project, facts.branch, facts.model)
        self.clues.write_facts(facts, thread)
        thread.parent_session_id = facts.parent or thread.parent_session_id
        thread.is_agent = thread.is_agent or facts.is_agent or bool(facts.parent)
        thread.is_noise = thread.is_noise or facts.is_noise

    def _write_usage(self, usage: api.Usage) -> None:
        thread = self._thread(usage.agent)
        if usage.input or usage.output or usage.cache_read or usage.cache_write:
            self.batch.add_usage(thread.id, self._key("usage", usage.id), usage)

    def _write_title(self, title: api.Title) -> None:
        if not title.text.strip():
            return
        is_own = not (title.anchor or title.session)
        if not is_own:
            key = self._key("anchor", title.anchor) if title.anchor else self._key("session", title.session or "")
        elif None in self.threads:
            key = self._key("thread", self._thread(title.agent).uid)
            # Harnesses repeat the title after every turn, and settling it takes longer the longer the thread is.
            ranked_key = f"{key}/{title.rank}"
            digest = api.fingerprint(title.text)
            if self.state.titles.get(ranked_key) == digest:
                return
            self.state.titles[ranked_key] = digest
            self.batch.untitled.add(self._thread(title.agent).id)
        else:
            return
        self.state.title_count += 1
        row = bulk.TitleRow(
            log_id=self.log.pk,
            key=key,
            rank=title.rank,
            position=self.state.title_count,
            is_own=is_own,
            is_pending=not is_own,
            text=ANSI_CODE.sub("", title.text),
        )
        self.batch.add(models.Title, row)

    def _write_event(self, numbered: NumberedEvent) -> None:
        event = numbered.event
        thread = self._thread(numbered.event.agent)
        if self.earlier and history.identity(event) in self.earlier:
            raise NotAnAppendError
        key = None if event.id is None else self._key(event.id, event.text)
        if key is not None and self._is_replay(thread, key):
            if event.kind in ("user", "assistant"):
                at = bulk.stored_time(event.at)
                self.batch.add(models.Repeat, (thread.id, numbered.number, at, numbered.offset, key))
            return
        if thread.event_count == addresses.MAX_POSITION:
            return
        self._update_thread(thread, event.at, event.cwd, event.branch, event.model)
        address = addresses.event(thread.id, thread.event_count + 1)
        if event.kind == "tool":
            self.calls.write_call(event, address, thread.project)
            self.clues.write_call(event, thread)
        elif event.kind == "tool_result":
            self.clues.write_result(event, thread)
            has_text = bool(event.text.strip())
            self.calls.write_result(event, address if has_text else None, is_superseded=numbered.is_earlier)
            if not has_text:
                return
        thread.event_count += 1
        if event.at:
            segments.note(thread.segments, thread.event_count, event.at, thread.branch)
        text = ANSI_CODE.sub("", event.text) if "\x1b" in event.text else event.text
        row = bulk.EventRow(
            id=address,
            thread_id=thread.id,
            number=numbered.number,
            kind=event.kind,
            label=event.label,
            at=bulk.stored_time(event.at),
            tool=event.tool,
            model=event.model,
            failed=int(event.failed),
            opens_turn=int(_opens_turn(event.kind, event.label)),
            inherited=int(event.inherited),
            standing=_standing(numbered),
            marker=markers.of(event.kind, event.tool, text),
            key=key,
            offset=numbered.offset,
            text=pack(text),
        )
        self.batch.add(models.Event, row + tuple([getattr(event, name) for name in ADDED_EVENT_FIELDS]))
        thread.passage_count += self.batch.add_text(address, "echo" if event.label == ECHO else event.kind, text)
        for path, operation in event.touches:
            if not path.startswith("~"):
                path = posixpath.normpath(posixpath.join(event.cwd or thread.project, path))
            self.batch.add(models.Touch, (address, posixpath.basename(path), path, operation))

    def _is_replay(self, thread: models.Thread, key: int) -> bool:
        if (thread.id, key) in self.keys:
            return True
        if len(self.keys) >= MAX_KEYS_IN_MEMORY:
            self.batch.flush()
            self.keys.clear()
            self.stored.update(thread.id for thread in self.threads.values())
        self.keys.add((thread.id, key))
        return thread.id in self.stored and bulk.has_event(thread.id, key)

    def _abandon(self, change: api.Abandon) -> None:
        if self.state.is_rewritten:
            raise NotAnAppendError  # The event may go by the number that an earlier revision gave it.
        thread = self.threads[None]
        last_event = addresses.event(thread.id, thread.event_count)
        self.batch.rewinds.append(bulk.Rewind(thread.id, change.candidates[0], change.candidates[-1], last_event))

    def _reclassify(self, change: api.Reclassify) -> None:
        if self.state.is_rewritten:
            raise NotAnAppendError  # The event may go by the number that an earlier revision gave it.
        self.batch.flush()
        thread = self.threads[None]
        for event in models.Event.objects.filter(thread=thread, number=change.event):
            thread.passage_count -= len(passages.spans(event.text, event.kind))
            thread.passage_count += self.batch.add_text(event.pk, change.kind, event.text)
            with self.batch.writing():
                fulltext.remove(event.pk, event.pk)
                thread.events.filter(pk=event.pk).update(
                    kind=change.kind,
                    label=change.label,
                    opens_turn=_opens_turn(change.kind, change.label),
                    marker=markers.of(change.kind, event.tool, event.text),
                )


def _standing(numbered: NumberedEvent) -> str:
    if numbered.is_earlier:
        return EARLIER
    return ABANDONED if numbered.event.abandoned else ""


def _opens_turn(kind: str, label: str) -> bool:
    return kind == "user" or (kind == "system" and label in ("task", "document"))
