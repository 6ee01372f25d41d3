"""Small files that Threadark writes and reads back. A damaged one is reported, never taken for an empty one."""

import json
import os
import re
import shlex
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from conversations.keys import private_files
from conversations.keys.age import UnsealError
from conversations.lib.errors import ArchiveError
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


def command(*words: str | Path) -> str:
    """Spells a remedy so that it can be pasted into a shell."""
    return shlex.join(["threadark", *map(str, words)])


def removal(path: Path) -> str:
    """The command that deletes a file, as a remedy prints it."""
    return f"`rm {shlex.quote(str(path))}`"


def read(path: Path, shape: type[Shape], *, remedy: str) -> Shape | None:
    """Returns None if there is no such file. `shape` is a dataclass, or a type such as `list[str]`."""
    data = _bytes_of(path, remedy)
    if data is None:
        return None
    try:
        # Not pydantic's parser, which refuses the escapes that stand for a file name that is not UTF-8.
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DamagedFileError(path, "it is cut short or garbled", remedy) from error
    try:
        return cast(Shape, _validator(cast(Any, shape)).validate_python(document))
    except ValueError as error:
        raise DamagedFileError(path, "it does not hold what Threadark wrote there", remedy) from error


def read_line(path: Path, pattern: str, *, remedy: str) -> str | None:
    """Reads a file that holds one value as plain text, which must match `pattern`."""
    data = _bytes_of(path, remedy)
    if data is None:
        return None
    text = os.fsdecode(data).removesuffix("\n")
    if not re.fullmatch(pattern, text):
        raise DamagedFileError(path, "it is cut short or garbled", remedy)
    return text


def write(path: Path, value: object) -> None:
    private_files.write(path, _as_json(value))


def write_unencrypted(path: Path, value: object) -> None:
    """For what holds nothing of a conversation, and is read by a verb that needs no key."""
    disk.write_atomically(path, _as_json(value))


def _as_json(value: object) -> bytes:
    return json.dumps(value, default=asdict, indent=1).encode()


def _bytes_of(path: Path, remedy: str) -> bytes | None:
    try:
        data = private_files.read(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnsealError as error:
        raise DamagedFileError(path, "it is cut short or garbled", remedy) from error
    except OSError as error:
        raise DamagedFileError(path, f"it cannot be read ({error.strerror})", remedy) from error
    if not data.strip():
        raise DamagedFileError(path, "it is empty", remedy)
    return data


@cache
def _validator(shape: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # Imported late, so that a verb which reads no such file starts quickly.

    return TypeAdapter(shape)
