"""Reads another archive's records as this archive may hold them."""

from collections.abc import Iterator
from dataclasses import dataclass

from conversations.journal.redactions import Redactions
from conversations.journal.tombstones import Forgotten
from conversations.truth.lines import Content
from conversations.truth.store import Truth


@dataclass(frozen=True)
class MergeStore(Truth):
    """This archive's truth, which can also read the other's blobs. So comparing and scrubbing never write there."""

    other: Truth
    forgotten: Forgotten
    their_titles: Redactions  # that the other archive has blanked, for threads that it has erased

    def read_blob(self, digest: str) -> Iterator[bytes]:
        return super().read_blob(digest) if self.blob_path(digest).exists() else self.other.read_blob(digest)

    def scrubbed(self, content: Content) -> Content:
        return self.forgotten.scrubbed(content, self)

    def fetched(self, content: Content) -> Content:
        """Copies a scrubbed record's blobs into this archive, if they are not here yet, and returns the record."""
        if content.images:
            self.allow_images()
        for blob in content.blobs:
            if not self.blob_path(blob).exists():
                self.store_blob(self.other.read_blob(blob))
        return content
