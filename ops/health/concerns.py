"""Something that needs the owner's attention, and what to do about it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from conversations.lib.errors import ArchiveError
from conversations.lib.state_files import DamagedFileError


@dataclass
class Concern:
    what: str
    remedy: str

    @classmethod
    def of(cls, error: ArchiveError | OSError | str) -> "Concern":
        """An error's message is its cause, and then its remedy."""
        if isinstance(error, DamagedFileError):
            return cls(error.what, error.remedy)
        if isinstance(error, OSError):
            return cls(f"Cannot read {error.filename}: {error.strerror}.", "Mend its permissions or its disk.")
        what, _, remedy = str(error).partition(". ")
        return cls(f"{what.removesuffix('.')}.", remedy)


class Notice(Concern):
    """A concern that needs no action, so the viewer lets it be dismissed."""


@contextmanager
def collecting_errors(concerns: list[Concern]) -> Iterator[None]:
    """An error ends the block and becomes a concern, so that one bad file hides nothing else."""
    try:
        yield
    except (ArchiveError, OSError) as error:
        concerns.append(Concern.of(error))
