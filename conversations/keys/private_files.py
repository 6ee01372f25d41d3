"""Whole files that hold users' text. In an encrypted archive each is an age file, under the name that it always has.

Reading takes either form, so an archive works when it is half converted.
"""

import base64
import os
from pathlib import Path

from conversations.keys import vault
from conversations.keys.age import HEADER, Key, UnsealError
from conversations.truth import disk


def read(path: Path) -> bytes:
    """Raises UnsealError if the file is encrypted and damaged."""
    data = path.read_bytes()
    return vault.opening_key(path).unseal(data) if data.startswith(HEADER) else data


def stored(path: Path, data: bytes) -> bytes:
    """Returns the bytes that stand for `data` at that place."""
    key = vault.sealing_key(path)
    return key.seal(data) if key else data


def write(path: Path, data: bytes) -> None:
    disk.write_atomically(path, stored(path, data))


def stored_line(path: Path, line: bytes) -> bytes:
    """For a file of JSON lines that is appended to. Encrypted, a line is an age file in base64."""
    key = vault.sealing_key(path)
    return base64.b64encode(key.seal(line)) if key else line


def opened_line(path: Path, line: bytes) -> bytes:
    """Returns a damaged line as it is, which is no JSON."""
    if not line.startswith(base64.b64encode(HEADER[:18])):
        return line
    try:
        return vault.opening_key(path).unseal(base64.b64decode(line))
    except (ValueError, UnsealError):
        return line


def is_sealed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADER)) == HEADER


def seal(path: Path, key: Key) -> None:
    """Encrypts a file of any size in one step, unless it is encrypted already."""
    if is_sealed(path):
        return
    with disk.Draft(path.parent) as draft, disk.writing(path), path.open("rb") as plain:
        key.seal_stream(plain, draft.write)
        _replace(path, draft)


def unseal(path: Path, key: Key) -> None:
    """Decrypts a file in one step, unless it is plain already. After an UnsealError it is as it was."""
    if not is_sealed(path):
        return
    with disk.Draft(path.parent) as draft, disk.writing(path), path.open("rb") as sealed:
        key.unseal_stream(sealed, draft.write)
        _replace(path, draft)


def _replace(path: Path, draft: disk.Draft) -> None:
    before = path.stat()
    os.utime(draft.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    draft.publish(path)
