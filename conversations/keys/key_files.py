"""What an archive's files say of its encryption. A backup's generation has the same files.

The wrapped key is kept twice, in the manifest and in `key.age`, because everything is lost with it.
"""

import base64
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

FORMAT_VERSION = 4
KEY_FILE = "truth/key.age"
MANIFEST = "truth/manifest.json"


@dataclass(frozen=True)
class Encryption:
    recipient: str  # the key's public half, or nothing if the manifest is damaged
    wrapped: bytes  # the key, under its passphrase
    is_sealing: bool = True  # False while the encryption is being undone
    is_converting: bool = False  # Some files may still be in the other form.

    def manifest_fields(self) -> dict[str, Any]:
        return {
            "encrypted": self.is_sealing,
            "converting": self.is_converting,
            "recipient": self.recipient,
            "key": base64.b64encode(self.wrapped).decode(),
        }


def encryption_of(archive: Path) -> Encryption | None:
    """Returns None for a plain archive. Damage to the manifest never makes an encrypted one seem plain."""
    version, encryption = _parsed(_bytes_of(f"{archive}/{MANIFEST}"))
    if encryption or 0 < version < FORMAT_VERSION:
        return encryption
    spare = spare_key(archive)
    return Encryption("", spare, is_converting=True) if spare or version == FORMAT_VERSION else None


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
        return version, Encryption(str(fields["recipient"]), wrapped, fields["encrypted"], fields["converting"])
    return version, None


def _bytes_of(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return b""
