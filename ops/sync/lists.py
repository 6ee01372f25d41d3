"""Finds out what each machine has on a remote. That takes one request, unless a machine has written a new list."""

from collections import defaultdict

from ops.sync.catalog import LIST_NAME, LISTS, MAX_LIST_BYTES, Catalog, machine_of
from ops.sync.objects import ALTERED, MISSING, BadObjectError, Objects
from ops.sync.stores import Store

Listing = dict[str, dict[str, int]]  # by machine, the sizes of its lists by name, oldest first


def listing(store: Store) -> Listing:
    found: Listing = defaultdict(dict)
    for stored in store.list(LISTS):
        if LIST_NAME.fullmatch(stored.name):
            found[machine_of(stored.name)][stored.name] = stored.size
    return dict(found)


def read(objects: Objects, name: str) -> Catalog:
    """Takes the cache's copy if it has one. Raises BadObjectError."""
    if not (catalog := _parse(objects, name, objects.cache.get(name))):
        sealed = objects.store.get(name)
        if not (sealed and (catalog := _parse(objects, name, sealed))):
            raise _bad(objects, name, MISSING if sealed is None else ALTERED)
        objects.cache.put(name, sealed)
    if catalog.base.size > 16 * MAX_LIST_BYTES:
        raise _bad(objects, name, ALTERED)
    try:
        catalog.add_base(b"".join(objects.read(piece, keep=True) for piece in catalog.base.pieces))
    except ValueError:
        raise _bad(objects, name, ALTERED) from None
    return catalog


def check(objects: Objects, name: str) -> None:
    """Reads a list from the remote itself, and notes it if it is bad."""
    sealed = objects.store.get(name)
    if not _parse(objects, name, sealed):
        _bad(objects, name, MISSING if sealed is None else ALTERED)


def _parse(objects: Objects, name: str, sealed: bytes | None) -> Catalog | None:
    text = objects.unseal(sealed, MAX_LIST_BYTES)
    try:
        return Catalog.from_list(name, text) if text else None
    except (ValueError, RecursionError):
        return None


def _bad(objects: Objects, name: str, fault: str) -> BadObjectError:
    objects.bad[name] = fault
    return BadObjectError(name, fault)
