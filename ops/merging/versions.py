"""Compares two archives' revisions of one part. Every rule here gives the same answer from either side."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from conversations import provider as api
from conversations.lib.errors import ArchiveError
from conversations.truth.layout import LOST, Part
from conversations.truth.lines import Content
from conversations.truth.reader import LogReader
from ingest.capture.completion import completes
from ingest.capture.session import NEVER
from ops.merging.store import MergeStore


@dataclass(eq=False)
class PartVersion:
    """One revision of a part, in either archive."""

    log: LogReader
    part: Part
    store: MergeStore
    provider: api.Provider | None
    originals: dict[bytes, bytes]  # this archive's records, by what the other archive has blanked them to

    def content(self, slot: int) -> Content:
        content = self.log.content(self.part.place(slot))
        if content is None:
            raise ArchiveError(f"Record {slot} of {self.part.name} is lost in {self.log.path}. Repair that archive.")
        if content.inline in self.originals:
            content = replace(content, inline=self.originals[content.inline])
        return self.store.scrubbed(content)

    def contents(self) -> Iterator[Content]:
        return map(self.content, self._filled_slots())

    def _filled_slots(self) -> list[int]:
        """A record that a repair could not get back must not keep the others from being merged."""
        return [slot for slot, place in self.part.places() if place.offset != LOST]

    @cached_property
    def records(self) -> dict[str | int | None, tuple[int, bytes]]:
        """Each record's slot and digest, by what identifies it: a row's key, or else its place."""
        return {
            content.key if self.part.form == "rows" else slot: (slot, content.digest())
            for slot, content in zip(self._filled_slots(), self.contents(), strict=True)
        }

    @cached_property
    def identity(self) -> bytes:
        digests = [digest for _, digest in self.records.values()]
        ordered = sorted(digests) if self.part.form == "rows" else digests
        return hashlib.sha256(b"".join([self.part.form.encode(), *ordered])).digest()

    @cached_property
    def rank(self) -> tuple[datetime, int, bytes]:
        """The source's own latest time. The rest only breaks ties."""
        latest = NEVER
        for content in self.contents() if self.provider else ():
            time = self.provider and self.provider.time_of(api.as_dict(api.loads(content.inline)))
            latest = max(latest, time or NEVER)
        return latest, len(self.records), self.identity

    def grows_into(self, other: "PartVersion") -> bool:
        if self.identity == other.identity or not self._is_within(other):
            return False
        # Rows that differ only in times and states each complete the other.
        return not other._is_within(self) or self.rank < other.rank

    def _is_within(self, other: "PartVersion") -> bool:
        if self.part.form != other.part.form or not self.records.keys() <= other.records.keys():
            return False
        for name, (slot, digest) in self.records.items():
            other_slot, other_digest = other.records[name]
            if digest != other_digest:
                old = self.content(slot)
                new = other.content(other_slot)
                if old.key != new.key or not completes(new, old, self.store):
                    return False
        return True


@dataclass
class PartHistory:
    versions: list[PartVersion]
    current: PartVersion | None

    def holds(self, version: PartVersion) -> bool:
        return any(held.identity == version.identity for held in self.versions)

    def grown(self, version: PartVersion, other: "PartHistory") -> PartVersion:
        """The longer copy that the other side has of one of this side's versions, or else the version itself."""
        if other.holds(version):
            return version
        longer = [candidate for candidate in other.versions if version.grows_into(candidate)]
        # Beside a longer one of its own, it is a file that was cut short, and so a revision in its own right.
        if not longer or any(map(version.grows_into, self.versions)):
            return version
        return max(longer, key=lambda candidate: candidate.rank)


@dataclass
class PartPlan:
    """What this archive must write of one part."""

    extensions: list[tuple[PartVersion, PartVersion]]  # one of its own, and what that grows into
    current: PartVersion | None  # None if the current one stays
    earlier: list[PartVersion]


def plan(ours: PartHistory, theirs: PartHistory) -> PartPlan:
    grown = {version: ours.grown(version, theirs) for version in ours.versions}
    current = _current(ours, theirs)
    if current and ours.current and current.identity == grown[ours.current].identity:
        current = None
    held = {version.identity for version in [*grown.values(), current] if version}
    lacking = {
        version.identity: version
        for version in theirs.versions
        if version.identity not in held and theirs.grown(version, ours) is version
    }
    return PartPlan([(old, new) for old, new in grown.items() if new is not old], current, list(lacking.values()))


def _current(ours: PartHistory, theirs: PartHistory) -> PartVersion | None:
    """A side that has seen the other's current version and moved on is believed. Otherwise the times decide."""
    candidates = []
    for side, other in ((ours, theirs), (theirs, ours)):
        if side.current:
            version = side.grown(side.current, other)
            candidates.append((not other.holds(version), version))
    if len({version.identity for _, version in candidates}) < 2:
        return candidates[0][1] if candidates else None
    return max(candidates, key=lambda candidate: (candidate[0], candidate[1].rank))[1]
