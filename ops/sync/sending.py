"""Sends what this archive holds and the remote does not, and takes what was forgotten out of this machine's objects."""

from collections.abc import Iterator
from itertools import takewhile

from conversations.lib import home
from conversations.lib.errors import ArchiveError, WriteError
from conversations.truth.checking import check_log, fault_of
from conversations.truth.reader import LogReader
from conversations.truth.store import CHUNK_BYTES
from ops.sync import journals
from ops.sync.catalog import BLOB_PREFIX, LOG_NAME, RemoteFile
from ops.sync.forgetting import Forgets
from ops.sync.journals import RemoteJournal
from ops.sync.ledger import end_of, stamp_of
from ops.sync.objects import BadObjectError
from ops.sync.reading import RemoteTruth, bytes_in, with_offsets
from ops.sync.session import Session
from ops.sync.stores import RemoteError
from ops.sync.uploading import Uploader, worth_keeping

REPAIR = "What the remote has of it is left as it is. Run `threadark verify --repair`, then sync again."


class Sender:
    def __init__(self, session: Session, compared: set[str]) -> None:
        """`compared` names the logs whose own copies on the remote have just been offered to the merge."""
        self.session = session
        self.own = session.own
        self.bad = session.objects.bad
        self.uploader = Uploader(session)
        self.forgets = Forgets.now()
        self.compared = compared
        self.rewritten: set[str] = set()  # logs that must be compared before they are sent
        self.is_clean = True  # Each of this machine's logs on the remote is as the archive has it now.

    def send(self) -> None:
        self._send_journal()
        self._remove_forgotten()
        stamps = {name: stamp_of(status) for name, status in home.truth().logs() if not self.forgets.withholds(name)}
        changed = sorted(name for name, stamp in stamps.items() if self.session.ledger.of(name).stamp != stamp)
        for done, name in enumerate(changed):
            self.session.progress(done, len(changed))
            if self._try_to_send(name):
                self.session.ledger.of(name).stamp = stamps[name]
            elif name in self.own.files:
                self.is_clean = False
            self.uploader.checkpoint()
        self._remove_unneeded_blobs()
        if self.is_clean:
            self.own.scrubs = self.forgets.scrubs
        self.uploader.publish()

    def _send_journal(self) -> None:
        session = self.session
        found = {machine: RemoteJournal.of(catalog, session.objects) for machine, catalog in session.catalogs.items()}
        inherited = found.pop(session.retiring).entries if session.retiring else []
        sent = (entry for remote_journal in found.values() for entry in remote_journal.entries)
        new = journals.unsent(self.own, sent, inherited, self.forgets)
        old = found[self.own.machine]
        text = old.with_changes(new, self.forgets.due)
        pieces = self.own.journal.pieces
        is_append = old.is_whole and text.startswith(old.text) and not self._has_bad(self.own.journal)
        if is_append and not new:
            return
        kept = worth_keeping(pieces, len(text) - len(old.text)) if is_append else ()
        rest = self.uploader.upload([text[RemoteFile(kept).size :]], keep=True)
        self.own.files[self.own.journal_name] = RemoteFile(kept + rest)
        if not is_append:
            self.uploader.leave_no_trace()
        session.report.sent_entries += len(new)

    def _remove_forgotten(self) -> None:
        """A log that is withheld cannot be sent afresh, so if it holds a scrubbed text it goes whole."""
        truth = RemoteTruth.of(self.own, self.session.objects)
        has_new_scrubs = self.own.scrubs != self.forgets.scrubs
        for name in filter(self.forgets.withholds, self.own.logs()):
            try:
                must_go = self.forgets.due.has_log(name) or (has_new_scrubs and self.forgets.is_unscrubbed(truth, name))
            except BadObjectError:
                must_go = True
            if must_go or not self._mend(self.own.files[name]):
                self.uploader.remove(name)
                self.session.report.removed += 1

    def _mend(self, log: RemoteFile) -> bool:
        """Sends a withheld log's bad blobs again, if they are still here. Returns whether it can then be read."""
        if self._has_bad(log):
            return False
        names = self.own.blobs() if log.blobs and self.bad else {}
        bad_blobs = [name for name in map(names.get, log.blobs) if name and self._has_bad(self.own.files[name])]
        digests = [name.rpartition("/")[2] for name in bad_blobs]
        if not all(map(home.truth().holds_blob, digests)):
            return False
        for digest in digests:
            self._send_blob(digest)
        return True

    def _try_to_send(self, name: str) -> bool:
        """Returns whether the remote now holds all of the log."""
        try:
            with LogReader(home.truth(), name) as log:
                return self._send_log(log)
        except (WriteError, RemoteError):
            raise
        except (ArchiveError, OSError) as error:
            self.session.report.fail(f"truth/{name} was not sent: {str(error).rstrip('.')}.", REPAIR)
            return False

    def _send_log(self, log: LogReader) -> bool:
        progress = self.session.ledger.of(log.name)
        old = self.own.files.get(log.name, RemoteFile())
        same = tuple(piece for piece, _ in takewhile(lambda found: bytes_in(log, *found), with_offsets(old)))
        is_rewritten = same != old.pieces
        is_broken = self._has_bad(old) or any(map(self._has_bad, self._blobs_of(old)))
        if end_of(log) == progress.end and not (is_rewritten or is_broken):
            return True
        if fault := fault_of(home.truth(), log.name):
            raise ArchiveError(f"it {fault}")
        if not LOG_NAME.fullmatch(log.name):
            raise ArchiveError("no source has such a name")
        if is_rewritten and not self._may_replace(log.name, is_broken):
            return False
        checked = check_log(log)
        if not checked.is_sound:
            raise ArchiveError("it has damaged or missing lines")
        for digest in sorted(checked.blobs):
            self._send_blob(digest)
        kept = tuple(takewhile(lambda piece: piece.name not in self.bad, same))
        if is_broken or is_rewritten or old.size < log.committed:
            kept = worth_keeping(kept, log.committed - RemoteFile(kept).size)
            pieces = kept + self.uploader.upload(_bytes_from(log, RemoteFile(kept).size))
            blobs = tuple(sorted(digest[:BLOB_PREFIX] for digest in checked.blobs))
            self.own.files[log.name] = RemoteFile(pieces, blobs)
            if is_rewritten:
                self.uploader.leave_no_trace()
            self.session.report.sent += 1
        progress.end = end_of(log)
        progress.held_by = [self.own.machine]
        progress.merged[self.own.machine] = self.own.files[log.name].version
        return True

    def _may_replace(self, name: str, is_broken: bool) -> bool:
        """The copy on the remote may hold what this archive has lost, so it is merged in first."""
        progress = self.session.ledger.of(name)
        if name in self.compared:
            return is_broken or progress.merged.get(self.own.machine) == self.own.files[name].version
        progress.merged.pop(self.own.machine, None)
        self.rewritten.add(name)
        return False

    def _send_blob(self, digest: str) -> None:
        name = f"blobs/{digest[:2]}/{digest}"
        if name not in self.own.files or self._has_bad(self.own.files[name]):
            self.own.files[name] = RemoteFile(self.uploader.upload(home.truth().read_blob(digest)))

    def _blobs_of(self, log: RemoteFile) -> list[RemoteFile]:
        names = self.own.blobs() if log.blobs and self.bad else {}
        return [self.own.files[names[blob]] for blob in log.blobs if blob in names]

    def _remove_unneeded_blobs(self) -> None:
        needed = {blob for file in self.own.logs().values() for blob in file.blobs}
        for blob, name in self.own.blobs().items():
            if blob not in needed:
                self.uploader.remove(name)

    def _has_bad(self, file: RemoteFile) -> bool:
        return any(piece.name in self.bad for piece in file.pieces)


def _bytes_from(log: LogReader, start: int) -> Iterator[bytes]:
    log.file.seek(start)
    for offset in range(start, log.committed, CHUNK_BYTES):
        size = min(CHUNK_BYTES, log.committed - offset)
        if len(chunk := log.file.read(size)) < size:
            raise ArchiveError("it has been cut short")
        yield chunk
