"""Folds the revisions of a rewritten thread into one list of events.

An event that is still there keeps the number that it first had. One that only an earlier revision holds stays where it
was, marked as such.
"""

import pickle
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from conversations import provider as api
from conversations.keys import vault
from conversations.lib import home
from conversations.truth.layout import Part
from ingest.projection.parsing import NumberedEvent, Parsed


def identity(event: api.Event) -> int:
    """What makes an event the same one after its record was rewritten."""
    tool = event.tool if event.kind == "tool" else ""  # A result may have learnt its tool only later, from the call.
    return api.fingerprint(f"{event.agent}\0{tool}\0{event.text}")


def worth_parsing(revisions: list[list[Part]]) -> list[list[Part]]:
    """The current revision, and the earlier ones that hold a record that no later one does."""
    if len(revisions) < 2:
        return revisions
    seen: set[int] = set()
    chosen: list[list[Part]] = []
    for parts in reversed(revisions):
        lines = {place.first_line for part in parts for _, place in part.places()}
        if not chosen or not lines <= seen:
            chosen.append(parts)
        seen |= lines
    return chosen[::-1]


@dataclass(eq=False, slots=True)
class _TrackedEvent:
    number: int
    identity: int
    stored_at: int = 0  # its offset in the spool
    revised: api.Reclassify | None = None
    is_abandoned: bool = False


def _abandon(found: dict[int, _TrackedEvent], change: api.Abandon) -> None:
    first = next((found[number] for number in change.candidates if number in found), None)
    if first is None:
        return
    for tracked in reversed(found.values()):
        tracked.is_abandoned = True
        if tracked is first:
            break


@dataclass
class History:
    order: list[_TrackedEvent] = field(default_factory=list)
    current: set[_TrackedEvent] = field(default_factory=set)

    def fold(self, revisions: Iterable[Iterable[Parsed]]) -> Iterator[Parsed]:
        # Events wait in a file, since a thread may be larger than memory.
        key = vault.sealing_key(home.folder())
        with tempfile.SpooledTemporaryFile(max_size=32 << 20) as spool:
            for outputs in revisions:
                found: dict[int, _TrackedEvent] = {}
                for output in outputs:
                    if isinstance(output, NumberedEvent):
                        found[output.number] = _TrackedEvent(output.number, identity(output.event), spool.tell())
                        pickle.dump(key.seal(pickle.dumps(output)) if key else output, spool)
                    elif isinstance(output, api.Abandon):
                        _abandon(found, output)
                    elif not isinstance(output, api.Reclassify):
                        yield output
                    elif output.event in found:
                        found[output.event].revised = output
                self._take_revision(list(found.values()))
            for tracked in self.order:
                spool.seek(tracked.stored_at)
                spooled = pickle.load(spool)
                numbered: NumberedEvent = pickle.loads(key.unseal(spooled)) if key else spooled
                numbered.number = tracked.number
                numbered.is_earlier = tracked not in self.current
                numbered.event.abandoned |= tracked.is_abandoned
                if tracked.revised:
                    numbered.event.kind = tracked.revised.kind
                    numbered.event.label = tracked.revised.label
                yield numbered

    def _take_revision(self, found: list[_TrackedEvent]) -> None:
        # An event is continued by its own record if that is still there, or else by another with the same text.
        present = {new.number for new in found}
        spare: dict[int, deque[_TrackedEvent]] = defaultdict(deque)
        for tracked in self.order:
            if tracked.number not in present:
                spare[tracked.identity].append(tracked)
        by_number = {tracked.number: tracked for tracked in self.order}
        kept: dict[_TrackedEvent, None] = {}
        for new in found:
            tracked = by_number.get(new.number) or (spare[new.identity].popleft() if spare[new.identity] else new)
            tracked.identity = new.identity
            tracked.stored_at = new.stored_at
            tracked.revised = new.revised
            tracked.is_abandoned = new.is_abandoned
            # An older copy is folded in first even if it arrived last, and must not renumber what was there.
            tracked.number = min(tracked.number, new.number)
            kept[tracked] = None
        followers: dict[_TrackedEvent | None, list[_TrackedEvent]] = defaultdict(list)
        last_kept = None
        for tracked in self.order:
            if tracked in kept:
                last_kept = tracked
            else:
                followers[last_kept].append(tracked)
        self.order = followers[None] + [item for tracked in kept for item in (tracked, *followers.get(tracked, ()))]
        self.current = set(kept)

    def earlier_identities(self) -> list[int]:
        return sorted({tracked.identity for tracked in self.order if tracked not in self.current})
