"""Carries a thread on in its own harness. Restoring is the only thing that ever writes to a harness's store."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from conversations import provider as api
from conversations.keys import private_files
from conversations.lib.errors import ArchiveError, UsageError
from conversations.masking import masked_line, printable
from conversations.models import Log, Thread
from conversations.plugins import registry
from conversations.truth import disk
from conversations.truth.layout import Layout, Part
from conversations.truth.originals import original_bytes
from conversations.truth.store import CHUNK_BYTES
from ingest import discovery
from ops.resume import imports
from ops.resume.moves import move_note_path, moved_to
from ops.resume.selection import family_logs, fullest_revision, needed_logs, top_level_thread
from retrieval.export import originals as export


@dataclass
class Resumption:
    thread_id: str
    command: str = ""
    in_harness: bool | None = None  # None for a thread that lives on a web site
    restored: list[str] = field(default_factory=list)
    imported: list[str] = field(default_factory=list)  # the sessions that the harness's own import took
    set_aside: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class Resumer:
    """The caller holds `index.reading`."""

    def __init__(self, thread: Thread, directory: str | None) -> None:
        self.thread = top_level_thread(thread)
        if not (self.thread.resume and (provider := registry.load().providers.get(thread.source))):
            raise ArchiveError(
                f"No command continues this {thread.source} thread. "
                f"`threadark handoff {thread.uid}` carries it into any agent."
            )
        if directory and not Path(directory).is_dir():
            raise UsageError(f"--cwd names the project's new directory, and {masked_line(directory, 200)} is none.")
        self.provider = provider
        self.stores = list(provider.stores(discovery.this_machine()))
        self.resumption = Resumption(self.thread.uid)
        self.project = directory or moved_to(self.thread, self.resumption.notices) or self.thread.project
        parts = Layout.from_summary(self.thread.log.layout).current.values()
        self.parts = sorted(parts, key=lambda part: part.form == "file")
        if self.thread != thread:
            self.resumption.notices.append(f"That is a sub-agent, so this continues its parent, {self.thread.uid}.")

    def restore(self, revision: int | None) -> None:
        if not self._can_restore():
            where = " there" if self._has_moved else ""
            raise ArchiveError(
                f"This {self.thread.source} thread cannot be written back{where}. "
                f"`threadark handoff {self.thread.uid}` carries it into any agent, and `export` gives its files."
            )
        wants_change = revision is not None or self._has_moved
        if self.provider.restores_by_import and not wants_change and self._is_in_harness():
            # An import would bring back whatever the user has undone there.
            self.resumption.notices.append(f"{self.thread.source} still has this session, so it was left.")
            return
        needed = needed_logs(self.thread, self.provider)
        for log in dict.fromkeys([*family_logs(self.thread), *needed]):
            chosen = revision if revision is not None and log == self.thread.log else fullest_revision(log)
            with export.originals(log, chosen) as originals:
                if any(part.id < originals.layout.last_loss for part in originals.parts):
                    raise ArchiveError(f"truth/{log.name} is damaged. Run `threadark verify --repair` first.")
                if chosen != originals.revisions:
                    self.resumption.notices.append(f"Revision {chosen} of {originals.revisions} was restored.")
                if self.provider.restores_by_import:
                    self._import(log, chosen)
                else:
                    self._put_files(originals, may_be_ahead=revision is None or log in needed)
        if self.provider.restore_notice:
            self.resumption.notices.append(self.provider.restore_notice)
        if self._has_moved or move_note_path(self.thread).exists():
            private_files.write(move_note_path(self.thread), os.fsencode(self.project))

    def finish(self) -> Resumption:
        resumption = self.resumption
        main = self.parts[0]
        path = resumption.restored and self._target(main)
        part_names = [part.name for part in self.parts]
        wanted = api.Resumable(self._session_id, self.project, str(path or main.origin), part_names)
        resumption.command = printable(self.provider.resume(wanted) or "")  # Masked, it might not run.
        if resumption.command.startswith("https://"):
            return resumption
        resumption.in_harness = bool(resumption.restored or resumption.imported) or self._is_in_harness()
        if not resumption.in_harness:
            if self._can_restore():
                remedy = f"`threadark resume {self.thread.uid} --restore` puts it back"
            else:
                remedy = f"`threadark handoff {self.thread.uid}` carries it into any agent"
            where = " for that directory" if self._has_moved else ""
            resumption.notices.append(f"{self.thread.source} no longer has this session{where}. {remedy}.")
        if self.project and not Path(self.project).is_dir():
            gone = masked_line(self.project, 200)
            resumption.notices.append(f"The directory {gone} is gone. Make it again, or give its new place with --cwd.")
        return resumption

    @property
    def _has_moved(self) -> bool:
        return self.project != self.thread.project

    @property
    def _session_id(self) -> str:
        return self.thread.parent_session_id or self.thread.session_id

    def _can_restore(self) -> bool:
        if self.provider.restores_by_import:
            return imports.prepare(self.provider, self.thread.log) is not None
        return any(self._target(part) for part in self.parts if part.form != "file")

    def _import(self, log: Log, revision: int) -> None:
        if harness_import := imports.prepare(self.provider, log, revision):
            imports.run(harness_import, self.project)
            self.resumption.imported += Thread.objects.filter(log=log).values_list("session_id", flat=True)

    def _put_files(self, originals: export.Originals, *, may_be_ahead: bool) -> None:
        # A side file that came later belongs to the thread all the same.
        sides = {name: part for name, part in originals.layout.current.items() if part.form == "file"}
        for part in (sides | {part.name: part for part in originals.parts}).values():
            if target := self._target(part):
                self._put(original_bytes(originals.log, part), target, may_be_ahead=may_be_ahead)

    def _target(self, part: Part) -> Path | None:
        """Always inside a store of this machine, whatever path the archive recorded."""
        if part.form == "rows" or not self.stores:
            return None
        root = Path(part.fields["root"])
        store = min(self.stores, key=lambda store: (store != root, store.name != root.name, not store.is_dir()))
        file = api.RestoreTarget(export.inside(part.fields["path"]), self.project, self._has_moved, store)
        path = self.provider.restored_path(file)
        return store / export.inside(str(path)) if path else None

    def _is_in_harness(self) -> bool:
        targets = list(filter(None, map(self._target, self.parts[:1])))
        if self._has_moved and targets:
            return targets[0].exists()
        names = {Path(part.origin).name.removesuffix(".zst") for part in self.parts if part.form != "file"}
        for found in discovery.on_this_machine([self.provider]).bundles:
            if names & {file.name.removesuffix(".zst") for file in found.bundle.files}:
                with suppress(api.SourceError, OSError):
                    if any(session.id == self._session_id for session in found.sessions()):
                        return True
        return False

    def _put(self, chunks: Iterable[bytes], target: Path, *, may_be_ahead: bool) -> None:
        with disk.Draft(target.parent) as draft:
            for chunk in export.gathered(chunks):
                draft.write(chunk)
            extra = _bytes_beyond(draft.path, target)
            if extra == 0 or (extra and may_be_ahead and target.suffix == ".jsonl"):
                if extra:
                    self.resumption.notices.append(f"{target} has gone on since it was archived, so it was left.")
                os.utime(target)  # Or the harness would soon delete it for its age.
            else:
                if os.path.lexists(target):
                    aside = target.rename(f"{target}.{datetime.now():%Y%m%dT%H%M%S%f}.set-aside")
                    self.resumption.set_aside.append(str(aside))
                    self.resumption.notices.append(f"A file that differed was set aside as {aside}.")
                draft.publish(target)
        self.resumption.restored.append(str(target))


def _bytes_beyond(start: Path, whole: Path) -> int | None:
    """None unless the one file starts with the other."""
    if not whole.is_file():
        return None
    with start.open("rb") as ours, whole.open("rb") as theirs:
        while chunk := ours.read(CHUNK_BYTES):
            if theirs.read(len(chunk)) != chunk:
                return None
    return whole.stat().st_size - start.stat().st_size
