"""Where a remote's objects are kept. A store knows nothing of what they hold."""

from pathlib import Path

from ops.sync.stores.base import MAX_OBJECT_BYTES, RemoteError, Store, StoredObject, Traffic
from ops.sync.stores.folder import FolderStore

__all__ = ["MAX_OBJECT_BYTES", "RemoteError", "Store", "StoredObject", "Traffic", "canonical", "connect"]


def canonical(address: str) -> str:
    """Returns the one spelling under which a remote is remembered and shown."""
    return str(Path(address).expanduser().absolute())


def connect(address: str, *, known: bool) -> Store:
    """Opens a remote, for use in a `with` block.

    `known` says that this archive has synced with it before. It must then not be empty.
    """
    return FolderStore(canonical(address), known=known)
