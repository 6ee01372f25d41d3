"""What an archive's files say of its encryption. A backup's generation has the same files.

The wrapped key is kept twice, in the manifest and in `key.age`, because everything is lost with it.
"""

import base64
import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

FORMAT_VERSION = 4
KEY_FILE = "truth/key.age"
MANIFEST = "truth/manifest.json"
SEALED_MARK = b"threadark sealed"  # in the opening of an encrypted log
FIELDS = ("encrypted", "converting", "recipient", "key", "key_sha256")  # of the manifest


@dataclass(frozen=True)
class Encryption:
    recipient: str  # the key's public half, which a damaged manifest may have lost
    wrapped: bytes  # the key, under its passphrase
    is_sealing: bool = True  # False while the encryption is being undone
    is_converting: bool = False  # Some files may still be in the other form.
    is_from_spare: bool = False  # The manifest is damaged, and this is what `key.age` says.

    def manifest_fields(self) -> dict[str, Any]:
        return {
            "encrypted": self.is_sealing,
            "converting": self.is_converting,
            "recipient": self.recipient,
            "key": base64.b64encode(self.wrapped).decode(),
            "key_sha256": hashlib.sha256(self.wrapped).hexdigest(),
        }


def encryption_of(archive: Path) -> Encryption | None:
    """Returns None for a plain archive. Damage to the manifest never makes an encrypted one seem plain."""
    manifest = _bytes_of(f"{archive}/{MANIFEST}")
    version, encryption = _parsed(manifest)
    if encryption:
        return encryption
    spare = spare_key(archive)
    if not (spare or version == FORMAT_VERSION or (not version and _has_sealed_log(archive))):
        return None
    # With its public half, the keyring can still give the key.
    recipient = re.search(rb"age1[0-9a-z]{58}", manifest)
    return Encryption(recipient[0].decode() if recipient else "", spare, is_converting=True, is_from_spare=True)


def _has_sealed_log(archive: Path) -> bool:
    """One log speaks for all. This is the last sign of encryption when the manifest and `key.age` are both lost."""
    with suppress(OSError, StopIteration), next(archive.glob("truth/**/*.jsonl")).open("rb") as log:
        return SEALED_MARK in log.read(24)
    return False


def spare_key(archive: Path) -> bytes:
    return _bytes_of(f"{archive}/{KEY_FILE}")


def archive_holding(path: Path) -> Path | None:
    """Finds the nearest folder at or above `path` that has a `truth/`, or is about to be given one."""
    below = ""
    for folder in (path, *path.parents):
        is_of_sources = folder.parent.name == "truth" and folder.name in ("threads", "shared")
        if not is_of_sources and (below == "truth" or (folder / "truth").is_dir()):
            return folder
        below = folder.name
    return None


@lru_cache(maxsize=16)
def _parsed(manifest: bytes) -> tuple[int, Encryption | None]:
    """The version is 0 if it cannot be made out."""
    version = 0
    with suppress(ValueError, KeyError, TypeError, OverflowError):
        fields = json.loads(manifest)
        version = int(fields["version"])
        wrapped = base64.b64decode(fields["key"])
        if hashlib.sha256(wrapped).hexdigest() == fields["key_sha256"]:
            return version, Encryption(str(fields["recipient"]), wrapped, fields["encrypted"], fields["converting"])
    return version, None


def _bytes_of(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return b""
