"""Providers read plain files, so in an encrypted archive a dump is plain for as long as its import takes."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from conversations.keys import private_files, vault
from conversations.keys.age import Key, UnsealError
from conversations.lib import home
from conversations.lib.errors import WriteError
from conversations.truth import disk


@contextmanager
def decrypted(dump: Path, files: list[Path]) -> Iterator[Path]:
    """Gives the path to import. `files` are those of the dump that are the archive's to encrypt."""
    key = vault.key_of(home.folder())
    if key is None:
        yield dump
        return
    with _in_memory(dump, key) as copy:
        if copy:
            yield copy
            return
    try:
        for file in files:
            with suppress(UnsealError):  # It is the user's own age file, or is damaged. The import then says so.
                private_files.unseal(file, key)
        yield dump
    finally:
        if vault.sealing_key(home.folder()):
            for file in files:
                private_files.seal(file, key)


@contextmanager
def _in_memory(dump: Path, key: Key) -> Iterator[Path | None]:
    """Decrypts a ZIP into the user's runtime folder, which Linux keeps in memory, if there is one with room.

    Any other dump has to stay where it is, since a document is known by its place.
    """
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR", ""))
    is_sealed_zip = dump.suffix == ".zip" and dump.is_file() and private_files.is_sealed(dump)
    # Other programs need that folder too, so half of its room is left to them.
    if not (is_sealed_zip and runtime.is_absolute() and _free_bytes(runtime) > 2 * dump.stat().st_size):
        yield None
        return
    # The name is always the same, so that the next import clears what a killed one left.
    folder = runtime / f"threadark-import-{hashlib.sha256(bytes(home.folder())).hexdigest()[:12]}"
    try:
        yield _unsealed_copy(dump, folder, key)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free if folder.is_dir() else 0


def _unsealed_copy(dump: Path, folder: Path, key: Key) -> Path | None:
    with suppress(UnsealError, WriteError), disk.Draft(folder) as draft, dump.open("rb") as sealed:
        key.unseal_stream(sealed, draft.write)
        draft.publish(folder / dump.name)
        return folder / dump.name
    return None
