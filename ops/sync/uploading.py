"""Changes this machine's part of a remote: first the new objects, then the list, and last the removal of the old."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from conversations.machines import this_machine
from ops.sync import objects
from ops.sync.catalog import RemoteFile, lines_of, list_after, number_of
from ops.sync.objects import Piece, folder_of
from ops.sync.session import Session

BATCH_BYTES = 16 << 20  # of objects that wait in memory to be sent together
CHECKPOINT_BYTES = 256 << 20  # An interrupted sync sends at most about this much again.
MAX_SMALL_PIECES = 12
MIN_LIST_BYTES = 4096
MAX_WANTED = 100


def worth_keeping(pieces: tuple[Piece, ...], new_bytes: int) -> tuple[Piece, ...]:
    """Once a file has many small pieces, the last few are sent again as one with what is new.

    A piece is taken in only by one of half its size or more, so each byte is sent again only a few times.
    """
    small = sum(piece.size < objects.PIECE_BYTES for piece in pieces)
    if small < MAX_SMALL_PIECES:
        return pieces
    *kept, last = pieces
    joined = new_bytes + last.size
    while kept and kept[-1].size < objects.PIECE_BYTES and kept[-1].size <= 2 * joined:
        joined += kept.pop().size
    return tuple(kept)


class Uploader:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.remote = session.remote
        self.store = session.objects.store
        self.own = session.own
        self.published = replace(self.own, files=dict(self.own.files))
        # An earlier run was interrupted, or the list that knew this machine's objects is lost.
        self.has_strays = bool(self.remote.next_list) or self.own.list_name in session.objects.bad
        self.needs_new_base = False
        self.is_under_way = False
        self.waiting: list[tuple[str, bytes]] = []
        self.made: set[str] = set()
        self.unlisted_bytes = 0

    def upload(self, chunks: Iterable[bytes], *, keep: bool = False) -> tuple[Piece, ...]:
        """With `keep`, the objects also go in the cache."""
        pieces = []
        for data in _in_pieces(chunks):
            piece, sealed = self.session.objects.new_piece(self.own.machine, data)
            pieces.append(piece)
            self.made.add(piece.name)
            self.waiting.append((piece.name, sealed))
            self.unlisted_bytes += len(sealed)
            if keep:
                self.session.objects.cache.put(piece.name, sealed)
            if sum(len(sealed) for _, sealed in self.waiting) > BATCH_BYTES or len(self.waiting) > 256:
                self._flush()
        return tuple(pieces)

    def remove(self, name: str) -> None:
        del self.own.files[name]
        self.leave_no_trace()

    def leave_no_trace(self) -> None:
        """The old base has the hashes of what has gone, and an upload that was killed long ago may have its text."""
        self.needs_new_base = True
        self.has_strays = True

    def checkpoint(self) -> None:
        if self.unlisted_bytes > CHECKPOINT_BYTES:
            self.publish()

    def publish(self) -> None:
        """Writes a list, if there is anything new to say."""
        own = self.own
        bad = self.session.objects.bad
        own.label = this_machine.name()
        own.wanted = sorted(name for name in bad if own.machine not in name)[:MAX_WANTED]
        self.needs_new_base |= any(piece.name in bad for piece in own.base.pieces)
        if own != self.published or self.needs_new_base or own.list_name in bad:
            self._write_list()
        self._remove_unlisted()
        self.published = replace(own, files=dict(own.files))

    def _write_list(self) -> None:
        own = self.own
        # The list is sent every time, and the base now and then. This balances the two.
        limit = max(MIN_LIST_BYTES, 16 * math.isqrt(own.base.size))
        if self.needs_new_base or len(replace(own, wanted=[]).as_list()) > limit:
            own.in_base = dict(sorted(own.files.items()))
            own.base = RemoteFile(self.upload([lines_of(own.in_base)], keep=True))
            self.needs_new_base = False
        self._flush()
        own.list_name = self.remote.next_list
        sealed = self.session.objects.seal(own.as_list())
        self.session.objects.cache.put(own.list_name, sealed)
        self.store.put(own.list_name, sealed)
        self.remote.lists[own.machine] = own.list_name
        self.session.listing.setdefault(own.machine, {})[own.list_name] = len(sealed)

    def _flush(self) -> None:
        if not self.is_under_way:
            # Noted first, so that after a kill this machine knows the list for its own, and looks for strays.
            self.remote.next_list = list_after(self.own.machine, self.own.list_name)
            self.remote.save()
            self.is_under_way = True
        self.store.put_many(self.waiting)
        self.waiting = []

    def _remove_unlisted(self) -> None:
        own = self.own
        listed = self.session.listing.get(own.machine, {})
        old_lists = [name for name in listed if number_of(name) < number_of(own.list_name)]
        self.store.delete_many(old_lists)
        for name in old_lists:
            del listed[name]
        old = self.made | {piece.name for piece in self.published.pieces()}
        if self.has_strays:
            old |= {stored.name for stored in self.store.list(folder_of(own.machine))}
        self.store.delete_many(sorted(old - {piece.name for piece in own.pieces()}))
        self.made = set()
        self.waiting = []
        self.unlisted_bytes = 0
        self.has_strays = False
        self.is_under_way = False
        self.remote.next_list = ""


def _in_pieces(chunks: Iterable[bytes]) -> Iterator[bytes]:
    waiting = bytearray()
    for chunk in chunks:
        waiting += chunk
        while len(waiting) >= objects.PIECE_BYTES:
            yield bytes(waiting[: objects.PIECE_BYTES])
            del waiting[: objects.PIECE_BYTES]
    if waiting:
        yield bytes(waiting)
