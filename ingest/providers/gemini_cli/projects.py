"""Finds a session's directory, of which a transcript holds only the hash."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path, PurePosixPath

from conversations.provider import as_dict, loads

MARKER = ".project_root"


def project_hash(directory: str) -> str:
    return sha256(directory.encode(errors="replace")).hexdigest()


def recorded_project(folder: Path, hashed: str) -> str:
    """What Gemini CLI itself has noted about one of the folders in its `tmp`."""
    if marked := _read(folder / MARKER).decode("utf-8-sig", "replace").strip():
        return marked
    names = as_dict(as_dict(loads(_read(folder.parent.parent / "projects.json"))).get("projects"))
    return next((path for path, name in names.items() if name == folder.name or project_hash(path) == hashed), "")


def project_among(paths: Iterable[str], hashed: str) -> str:
    """The directory with this hash, if it is one of the paths or lies above one."""
    absolute = (PurePosixPath(path) for path in dict.fromkeys(paths) if path.startswith("/"))
    candidates = (str(folder) for path in absolute for folder in (path, *path.parents))
    return next((folder for folder in candidates if project_hash(folder) == hashed), "")


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""  # The conversation is worth having without its project.
