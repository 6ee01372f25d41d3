"""What the steps of one sync share, and how it learns where each machine stands."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from conversations.lib.command import Progress
from ops.sync import lists
from ops.sync.catalog import Catalog, new_machine, number_of
from ops.sync.ledger import Ledger
from ops.sync.objects import ALTERED, MISSING, BadObjectError, Objects, folder_of
from ops.sync.remembered import RememberedRemote
from ops.sync.report import SyncReport


@dataclass
class Session:
    remote: RememberedRemote
    objects: Objects
    report: SyncReport
    progress: Progress
    on_wait: Callable[[], None] | None
    listing: lists.Listing = field(default_factory=dict)
    catalogs: dict[str, Catalog] = field(default_factory=dict)  # by machine, this one included
    ledger: Ledger = field(default_factory=lambda: Ledger(""))
    retiring: str = ""  # a machine whose objects are about to go

    @property
    def own(self) -> Catalog:
        return self.catalogs[self.remote.machine]

    @property
    def others(self) -> list[Catalog]:
        return [catalog for catalog in self.catalogs.values() if catalog is not self.own]

    @property
    def staying(self) -> dict[str, Catalog]:
        return {machine: catalog for machine, catalog in self.catalogs.items() if machine != self.retiring}

    def save(self) -> None:
        self.remote.save()
        self.ledger.save(self.remote)

    def read_lists(self) -> None:
        self.listing = lists.listing(self.objects.store)
        self.catalogs = {}
        self._read_own()
        for machine in sorted({*self.listing, *self.remote.lists} - {self.remote.machine}):
            self._read_other(machine)

    def _read_own(self) -> None:
        remote = self.remote
        listed = self.listing.get(remote.machine, {})
        if remote.next_list in listed:
            remote.lists[remote.machine] = remote.next_list
        last = remote.lists.get(remote.machine, "")
        if any(name != last and number_of(name) >= number_of(last) for name in listed):
            # A copy of this archive has written under its id. That folder is now the copy's.
            remote.machine = new_machine()
            remote.next_list = ""
            last = ""
        self.catalogs[remote.machine] = Catalog(remote.machine, last)
        if not last or (not listed and self._is_retired(remote.machine)):
            return
        with suppress(BadObjectError):  # Everything is then sent again.
            self.catalogs[remote.machine] = lists.read(self.objects, last)
        if listed.get(last) != len(self.objects.cache.get(last) or b""):
            self.objects.bad[last] = ALTERED if last in listed else MISSING

    def _is_retired(self, machine: str) -> bool:
        return not self.objects.store.list(folder_of(machine))

    def _read_other(self, machine: str) -> None:
        """Falls back on an earlier list, so that one which is still arriving does not make its files seem gone."""
        last = self.remote.lists.get(machine)
        names = list(self.listing.get(machine, ()))
        if last and not names:
            if self._is_retired(machine):
                del self.remote.lists[machine]
                return
            self.objects.bad[last] = MISSING
        self.catalogs[machine] = Catalog(machine)
        for name in filter(None, [*reversed(names[-2:]), last]):
            with suppress(BadObjectError):
                self.catalogs[machine] = lists.read(self.objects, name)
                self.remote.lists[machine] = name
                return
