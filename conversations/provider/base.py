"""The class that every provider extends."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

from conversations.provider.parser import Parser
from conversations.provider.sources import Bundle, Machine, Session
from conversations.provider.values import moment


@dataclass(frozen=True)
class Resumable:
    """A thread that someone wants to carry on. For a sub-agent, it is the parent."""

    session_id: str
    project: str
    path: str  # where its main file was last seen
    parts: Sequence[str]  # their names

    def command(self, *words: str) -> str:
        """A shell command that runs in the thread's project. Ids and paths are untrusted, so all is quoted."""
        directory = f"./{self.project}" if self.project.startswith("-") else self.project
        return f"cd {shlex.quote(directory)} && {shlex.join(words)}" if directory else shlex.join(words)


@dataclass(frozen=True)
class RestoreTarget:
    """A file of a thread that is about to be written back for its harness."""

    path: PurePosixPath  # below the store or the folder that it was captured from
    project: str  # where the thread will be carried on
    has_moved: bool  # whether that is another directory than it was
    store: Path | None = None  # the one that it will be written to

    def if_below(self, *folders: str) -> PurePosixPath | None:
        """Returns the path if it lies in one of these folders."""
        return self.path if len(self.path.parts) > 1 and self.path.parts[0] in folders else None


Returning = RestoreTarget  # an earlier name, which plugins may still use


@dataclass(frozen=True)
class HarnessImport:
    """How a harness takes a session back into its database."""

    command: Sequence[str]  # It is run in the project, with the path of a file that holds `content` added.
    content: bytes


class Provider:
    """Knows one source: where it is, how to cut it into records, and how to parse them."""

    name: str  # lower-case letters, digits and hyphens. Thread ids are derived from it, so it never changes.
    version: int = 1  # Raise it when the parser changes, and the source is projected again.
    parser: type[Parser]
    imports: ClassVar[bool] = False  # It files threads under other sources; see `Session.source`.
    restores_by_import: ClassVar[bool] = False  # Its threads go back through `harness_import`.
    # Globs, below a store, where conversations are expected. A file there that `scan` passes over is reported.
    expected: ClassVar[Sequence[str]] = ()
    restore_notice: ClassVar[str] = ""  # what the user should know once a thread has been written back

    def stores(self, machine: Machine) -> Iterable[Path]:
        """Where the source may keep its files. They need not exist."""
        return ()

    def scan(self, store: Path) -> Iterable[Bundle]:
        """Lists a store's files, without opening them. Runs on every ingest, so it must be cheap."""
        return ()

    def claim(self, path: Path) -> Bundle | None:
        """Recognises, by its content, a file that the user named or that lies in a folder that they named.

        The file is then offered to no other provider, even if the bundle is empty. Raise `SourceError` for a file that
        is this source's but cannot be taken: if it is all that the user named, the ingest fails and changes nothing.
        """
        return None

    def sessions(self, bundle: Bundle) -> Iterable[Session]:
        """Says whose the files are, reading no more than that takes. Each is captured before the next is made."""
        raise NotImplementedError

    def resume(self, thread: Resumable) -> str | None:
        """The shell command or the URL that continues a thread, if there is one."""
        return None

    def restored_path(self, file: RestoreTarget) -> PurePosixPath | None:
        """Where, below a store, the harness looks for a file. None if it cannot be given back. Rows never are."""
        return None

    def harness_import(self, parts: Mapping[str, bytes]) -> HarnessImport | None:
        """Prepares a session for the harness's own import, from each part's name and its content as exported."""
        return None

    def needed_sessions(self, first_record: dict[str, Any]) -> Iterable[str]:
        """The sessions without which the harness cannot open a file that begins with this record."""
        return ()

    def caveat(self, store: Path) -> str | None:
        """What the user should know about a store that does not hold all of their conversations."""
        return None

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        """When a record was written or last changed. Of two differing copies, the one with the latest is current."""
        return moment(data.get("timestamp"))
