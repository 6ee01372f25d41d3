"""Small JSON files that Threadark writes and reads back. A damaged one is reported, never taken for an empty one."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from conversations.errors import ArchiveError
from conversations.truth import disk

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Shape = TypeVar("Shape")


class DamagedFileError(ArchiveError):
    """A file that Threadark wrote cannot be read back."""

    def __init__(self, path: Path, cause: str, remedy: str) -> None:
        self.path = path
        self.what = f"{path} is damaged: {cause}."
        self.remedy = remedy
        super().__init__(f"{self.what} {remedy}")

    def __reduce__(self) -> tuple[Any, ...]:
        """Lets it cross from a worker process, where an exception is pickled as its message alone."""
        return ArchiveError, self.args


def read(path: Path, shape: type[Shape], *, remedy: str) -> Shape | None:
    """Returns None if there is no such file. `shape` is a dataclass, or a type such as `list[str]`."""
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise DamagedFileError(path, f"it cannot be read ({error.strerror})", remedy) from error
    if not data.strip():
        raise DamagedFileError(path, "it is empty", remedy)
    try:
        # Not pydantic's parser, which refuses the escapes that stand for a file name that is not UTF-8.
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DamagedFileError(path, "it is cut short or garbled", remedy) from error
    try:
        return cast(Shape, _validator(cast(Any, shape)).validate_python(document))
    except ValueError as error:
        raise DamagedFileError(path, "it does not hold what Threadark wrote there", remedy) from error


def write(path: Path, value: object) -> None:
    disk.write_atomically(path, json.dumps(value, default=asdict, indent=1).encode())


@cache
def _validator(shape: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # Imported late, so that a verb which reads no such file starts quickly.

    return TypeAdapter(shape)
