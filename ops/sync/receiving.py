"""Offers what is new on the remote to the merge, and notes which logs the remote then holds all of."""

from collections.abc import Callable, Iterator
from pathlib import Path

from conversations import journal
from conversations.journal.redactions import Redactions
from conversations.journal.tombstones import Forgotten
from conversations.lib import home
from conversations.lib.errors import ArchiveError, WriteError
from conversations.plugins import registry
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from ingest.sources.policy import Policy
from ops.forgetting import forget, grace
from ops.merging.merge import NEVER_MERGED, erase_what_is_due, merge_offers
from ops.merging.offers import Offer, Outcome
from ops.merging.report import MergeReport
from ops.sync.catalog import Catalog, RemoteFile
from ops.sync.forgetting import Forgets
from ops.sync.journals import RemoteJournal
from ops.sync.ledger import end_here, end_of, stamp_of
from ops.sync.objects import BadObjectError, Piece
from ops.sync.reading import RemoteTruth, bytes_in, with_offsets
from ops.sync.session import Session
from ops.sync.stores import RemoteError


class _RemoteLostError(WriteError):
    """Ends a merge, which would otherwise go on to try every other log."""


class RemoteOffer(Offer):
    truth: RemoteTruth

    def __init__(self, session: Session, catalog: Catalog) -> None:
        super().__init__(RemoteTruth.of(catalog, session.objects))
        self.session = session
        self.catalog = catalog
        self.is_own = catalog is session.own
        self.journal = RemoteJournal.of(catalog, session.objects)
        self.titles = Redactions()
        self.names: list[str] = []

    def entries(self, report: MergeReport) -> list[journal.JournalEntry]:
        return self.journal.entries

    def log_names(self) -> list[str]:
        return self.names

    def blanked_titles(self) -> Redactions:
        return self.titles

    def incomplete_files(self) -> list[Path]:
        return []

    def choose_logs(self, forgotten: Forgotten, present: set[str]) -> None:
        # The piece of its journal that is still arriving may hold a scrub, without which a scrubbed log would
        # come in as a revision. If the piece was bad last time too, it may never come.
        bad = {piece.name for piece in self.catalog.journal.pieces} & self.session.objects.bad.keys()
        is_arriving = not (self.is_own or bad <= set(self.session.own.wanted))
        for name, file in sorted(self.catalog.logs().items()):
            if forgotten.conceals(name) or (is_arriving and name in present):
                continue
            if self.session.ledger.of(name).merged.get(self.catalog.machine) != file.version:
                self.names.append(name)

    def pieces_to_download(self) -> Iterator[Piece]:
        blobs = self.catalog.blobs()
        for name in self.names:
            file = self.catalog.files[name]
            held: set[Piece] = set()
            # The first time, every object is read, because this machine may come to rely on it.
            if self.is_own or self.catalog.machine in self.session.ledger.of(name).merged:
                with LogReader(home.truth(), name) as log:
                    held = {piece for piece, offset in with_offsets(file) if bytes_in(log, piece, offset)}
            self.truth.held_here[name] = held
            yield from (piece for piece in file.pieces if piece not in held)
            for blob in filter(None, map(blobs.get, file.blobs)):
                if not (home.truth().folder / blob).exists():
                    yield from self.catalog.files[blob].pieces

    def take(self, name: str, merge: Callable[[], Outcome], holds_ours: Callable[[], bool]) -> Outcome:
        try:
            return self._take(name, merge, holds_ours)
        except BadObjectError:
            return "unchanged"  # It is reported with the other bad objects, and tried again next time.
        except RemoteError as error:
            raise _RemoteLostError(str(error)) from error

    def _take(self, name: str, merge: Callable[[], Outcome], holds_ours: Callable[[], bool]) -> Outcome:
        progress = self.session.ledger.of(name)
        machine = self.catalog.machine
        file = self.catalog.files[name]
        if machine in progress.held_by and not file.has_grown_from(progress.merged.get(machine, "")):
            # That machine may have lost records, both on the remote and in its archive, that this one still has.
            progress.rely_on_nothing()
        was_on_remote = end_here(name) == progress.end
        outcome = merge()
        if outcome in ("forgotten", "excluded"):
            progress.is_left_out = True
        elif was_on_remote:
            # What is made of nothing but the remote's copies need not be sent back.
            progress.end = end_here(name)
            if outcome != "unchanged":
                progress.held_by = sorted({*progress.held_by, machine})
        elif self._can_rely_on(file) and _is_true_of_sound_log(holds_ours):
            progress.end = end_here(name)
            progress.held_by = [machine]
        # A log that is growing will be offered again, and its pieces then be needed.
        if outcome != "updated" and machine not in progress.merged:
            self.session.objects.cache.drop(piece.name for piece in file.pieces)
        progress.merged[machine] = file.version
        return outcome

    def _can_rely_on(self, file: RemoteFile) -> bool:
        is_whole = not any(piece.name in self.session.objects.bad for piece in file.pieces)
        return is_whole and self.catalog.machine != self.session.retiring


def _is_true_of_sound_log(question: Callable[[], bool]) -> bool:
    try:
        return question()
    except (RemoteError, WriteError):
        raise
    except ArchiveError:
        return False


def receive(session: Session) -> None:
    present = {name: stamp_of(status) for name, status in home.truth().logs()}
    forgotten = Forgotten.in_any(home.truth())
    _review_ledger(session, present, forgotten)
    offers = [RemoteOffer(session, catalog) for catalog in session.catalogs.values()]
    for offer in offers:
        offer.choose_logs(forgotten, set(present))
    pieces = {piece for offer in offers for piece in offer.pieces_to_download()}
    # Before the merge, which holds the capture lock, and so must not wait for the network.
    for done, _ in enumerate(session.objects.download(pieces)):
        session.progress(done, len(pieces))
    entries = [entry for offer in offers for entry in offer.journal.entries]
    has_news = any(offer.names for offer in offers) or journal.lacking(
        [entry for entry in entries if entry.kind not in NEVER_MERGED]
    )
    if has_news or _is_sweep_due(session):
        _merge(session, offers, [*entries, *journal.own_entries()])
    session.report.received.pending = grace.pending()


def _merge(session: Session, offers: list[RemoteOffer], entries: list[journal.JournalEntry]) -> None:
    about_forgetting = (entry for entry in entries if isinstance(entry.body.get("titles"), dict))
    by_id = {entry.id: entry.body["titles"] for entry in about_forgetting}
    titles = Redactions(record for found in by_id.values() for records in found.values() for record in records)
    for offer in offers:
        offer.titles = titles
    merged = session.report.received
    try:
        merge_offers(offers, merged, session.progress, session.on_wait, is_routine=True)
    except _RemoteLostError as error:
        raise error.__cause__ or error from None
    if _is_sweep_due(session):
        failures = len(merged.failures)
        erase_what_is_due(merged, session.on_wait)
        if len(merged.failures) == failures:
            session.ledger.swept = Forgets.now().stamp


def _is_sweep_due(session: Session) -> bool:
    """A sweep that could not reach some backup stays due. Trying that again is left to `nightly`."""
    return forget.is_sweep_due() and session.ledger.swept != Forgets.now().stamp


def _review_ledger(session: Session, present: dict[str, str], forgotten: Forgotten) -> None:
    """Starts again with each log for which what was noted no longer holds."""
    ledger = session.ledger
    policy = Policy.current(registry.load().disabled).stamp
    staying = session.staying
    for name, progress in list(ledger.logs.items()):
        if forgotten.has_log(name):
            del ledger.logs[name]
            continue
        is_gone_here = bool(progress.end) and name not in present
        is_gone_there = any(
            machine not in staying or name not in staying[machine].files for machine in progress.held_by
        )
        may_be_let_in = progress.is_left_out and policy != ledger.policy
        has_changed = progress.stamp not in ("", present.get(name))
        if is_gone_here or is_gone_there or may_be_let_in or (has_changed and _has_lost_records(name, progress.end)):
            ledger.start_again(name)
    ledger.policy = policy


def _has_lost_records(name: str, end: str) -> bool:
    """The remote's copies may have what a repair could not get back. A log that has only grown is not read."""
    with LogReader(home.truth(), name) as log:
        return end_of(log) == end and check_log(log).stand_ins > 0
