"""Where a remote's objects are kept. A store knows nothing of what they hold."""

from ops.sync.stores import addresses
from ops.sync.stores.addresses import canonical
from ops.sync.stores.base import MAX_OBJECT_BYTES, RemoteError, Store, StoredObject, Traffic
from ops.sync.stores.folder import FolderStore

__all__ = ["MAX_OBJECT_BYTES", "RemoteError", "Store", "StoredObject", "Traffic", "canonical", "connect"]


def connect(address: str, *, known: bool) -> Store:
    """Opens a remote, for use in a `with` block.

    `known` says that this archive has synced with it before. It must then not be empty.
    """
    place = addresses.parse(address)
    # Each of these libraries takes longer to import than most verbs take to run.
    if isinstance(place, addresses.Bucket):
        from ops.sync.stores.bucket import BucketStore

        return BucketStore(place, known=known)
    if isinstance(place, addresses.SftpFolder):
        from ops.sync.stores.sftp import SftpStore

        return SftpStore(place, known=known)
    return FolderStore(str(place), known=known)
