"""Opens a remote: for a sync, or only to read it, as a drill and a repair do."""

from collections.abc import Iterator
from contextlib import contextmanager

from ops.sync import lists, remembered, stores
from ops.sync.cache import Cache
from ops.sync.catalog import new_machine
from ops.sync.keys import RemoteKeys
from ops.sync.objects import Objects
from ops.sync.reading import RemoteTruth
from ops.sync.remembered import RememberedRemote


@contextmanager
def remote_truths(address: str, *, may_ask: bool = False) -> Iterator[list[RemoteTruth]]:
    """Reads each machine's files from the remote alone, this one's first, and changes nothing."""
    with connected(address, may_ask) as keys:
        objects = Objects(keys.store, keys.open(may_write=False), Cache(None))
        catalogs = [lists.read(objects, max(names)) for names in lists.listing(keys.store).values()]
        catalogs.sort(key=lambda catalog: catalog.machine != keys.remote.machine)
        yield [RemoteTruth.of(catalog, objects) for catalog in catalogs]


@contextmanager
def connected(address: str, may_ask: bool) -> Iterator[RemoteKeys]:
    known = remembered.find(address)
    with stores.connect(address, known=known is not None) as store:
        yield RemoteKeys(store, known or RememberedRemote(address, new_machine()), may_ask)
