"""What the user has told Threadark to leave out. Every way in asks here."""

import os.path
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from conversations import projects
from conversations import provider as api
from conversations.journal.tombstones import RELATIVES, Forgotten, append_local
from conversations.lib import config, home
from conversations.truth.store import Truth, thread_id
from ingest.capture.records import plain, records


class _DiscardingTruth(Truth):
    """Looking at a session must store none of it."""

    def store_blob(self, chunks: Iterable[bytes]) -> tuple[str, int]:
        return "0" * 64, sum(map(len, chunks))


@dataclass(frozen=True)
class Policy:
    disabled: frozenset[str] = frozenset()
    excluded: tuple[str, ...] = ()
    forgotten: Forgotten = field(default_factory=Forgotten)

    @classmethod
    def current(cls, disabled: Iterable[str]) -> "Policy":
        excluded = tuple(map(projects.absolute, config.strings("sources", "exclude")))
        return cls(frozenset(disabled), excluded, Forgotten.in_any(home.truth()))

    @cached_property
    def stamp(self) -> int:
        """Mixed into every file's stamp, so that what was left out is looked at again when the policy changes."""
        return api.fingerprint(repr([sorted(self.disabled), self.excluded]))

    def admits(self, provider: api.Provider, session: api.Session, providers: dict[str, api.Provider]) -> bool:
        if session.source in self.disabled:
            return False
        source = session.source or provider.name
        parent = plain(session.parent or "")
        if self.is_forgotten(thread_id(source, plain(session.id), parent if session.scoped else None), source, parent):
            return False
        if not self.excluded:
            return True
        readers = [provider, *filter(None, [providers.get(session.source or "")])]
        project = next((found for reader in readers for found in _projects(reader, session) if found), "")
        return not self.excludes(project)

    def is_forgotten(self, thread: str, source: str, parent_session: str) -> bool:
        """A sub-agent of a forgotten thread is noted in the journal, so that its own sub-agents are known too."""
        parent = thread_id(source, parent_session)
        if thread in self.forgotten.threads:
            return True
        # A child that is known, and yet not forgotten, was brought back by an undo.
        if parent not in self.forgotten.threads or thread in self.forgotten.children.get(parent, ()):
            return False
        append_local(RELATIVES, {"parents": {thread: parent}})
        self.forgotten.threads.add(thread)
        return True

    def excludes(self, project: str) -> bool:
        places = {project, os.path.realpath(project.replace("\0", ""))} if project and self.excluded else set()
        folders = {*self.excluded, *map(os.path.realpath, self.excluded)}
        return any(Path(place).is_relative_to(folder) for place in places for folder in folders)


def _projects(provider: api.Provider, session: api.Session) -> Iterator[str]:
    """Capture knows nothing of projects, so the parser is asked, for as long as it takes to name one."""
    parser = provider.parser(session.id, session.parent, {}, lambda name: None)
    line = 0
    for part in session.parts:
        with suppress(Exception):  # Capture will meet the same fault, and report it.
            for slot, content in enumerate(records(part, _DiscardingTruth(Path())), 1):
                line += 1
                data = api.loads(content.inline) if parser.expects_json(part.name) else None
                record = api.Record(
                    part.name, str(slot) if content.key is None else content.key, content.inline, data, line, 0
                )
                with suppress(Exception):
                    yield from map(_project_in, list(parser.feed(record)))
    with suppress(Exception):
        yield from map(_project_in, parser.finish())


def _project_in(item: api.Item) -> str:
    if isinstance(item, api.Facts):
        return item.project
    return item.cwd if isinstance(item, api.Event) else ""
