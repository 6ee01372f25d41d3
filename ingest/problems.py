"""What can go wrong with one source or one log without stopping an ingest, in the user's words."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from conversations import provider as api
from conversations.lib.errors import ArchiveError
from conversations.masking import masked
from conversations.models import Problem
from conversations.truth.store import REPAIR
from ingest.capture.records import plain

T = TypeVar("T")


def guarded(make: Callable[[], Iterable[T]], source: str, path: Path, noted: list[Problem]) -> Iterator[T]:
    """Whatever a provider raises costs only what it was working on."""
    try:
        yield from make()
    except Exception as error:
        noted.append(unreadable(source, path, error))


def unreadable(source: str, path: Path, error: Exception) -> Problem:
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        remedy = "Make it readable or put a sound copy there, then ingest again."
    elif isinstance(error, api.SourceError | ArchiveError):
        cause = str(error)
        remedy = "Mend that, then ingest again."
    else:
        cause = f"the {source} provider failed with {error!r}"
        remedy = "Report it to the provider's authors."
    # A provider's error may quote the record that it failed on.
    what = masked(plain(f"Cannot read {path}: {cause.rstrip('.')}."))
    return Problem(source=source, path=plain(path), what=what, remedy=remedy)


def unread(source: str, path: Path, sign: str) -> Problem:
    return Problem(
        source=source,
        path=plain(path),
        what=masked(plain(f"{source} may have changed its format: {path} {sign}, and none of that was archived.")),
        remedy="Upgrade Threadark. Until then, do not let the harness delete those conversations.",
        degrades=source,
    )


def shrunken(name: str) -> Problem:
    return Problem(
        path=name,
        what=f"The log truth/{name} is missing, or shorter than it was. Its thread is not being updated.",
        remedy=REPAIR,
    )


def too_damaged(name: str) -> Problem:
    return Problem(path=name, what=f"The log truth/{name} is damaged. Its thread is not being updated.", remedy=REPAIR)


def rescued(name: str) -> Problem:
    return Problem(
        path=name,
        what=f"The log truth/{name} needs a repair. What the index had of it has been kept, and can be searched.",
        remedy=REPAIR,
    )


def without_provider(source: str) -> Problem:
    return Problem(
        what=f"The archive holds threads of the source {plain(source)!r}, and no provider for it is installed.",
        remedy="Install the provider, then run `threadark ingest`. The threads are safe meanwhile.",
    )


def unloadable(target: str, cause: str) -> Problem:
    return Problem(what=plain(f"The provider {target} did not load: {cause}."), remedy="Mend or remove it.")


def damaged_journal(name: str) -> Problem:
    return Problem(
        what=f"The journal truth/{name} is damaged or cut short, "
        "so notes may be missing and what you forgot may be back.",
        remedy="Run `threadark verify --repair` and `threadark forget --again`. With no backup, forget it anew.",
    )
