"""Gives each directory and each remote one spelling, so that two ways of writing it compare as equal."""

import posixpath
import re

# Windows, a file URI, WSL, Cygwin and Git Bash. The last is taken only before "Users", since /c may be a real folder.
DRIVE = re.compile(
    r"(?://\?/|/)?([a-z]):(?=/|$)|/(?:mnt|cygdrive)/([a-z])(?=/|$)|/([a-z])(?=/(?-i:Users)/)", re.IGNORECASE
)
WSL_SHARE = re.compile(r"//wsl(?:\$|\.localhost)/[^/]+", re.IGNORECASE)
WINDOWS_START = re.compile(r"[A-Za-z]:|\\\\")
# A home, or a folder that holds everybody's work. It may be in git for its dot files, but it is no repository of all.
SHARED_FOLDER = re.compile(r"(?:[a-z]:)?(?:/|/root|/tmp|/(?:home|[Uu]sers)(?:/[^/]+)?)?")
REMOTE_URL = re.compile(r"[a-z][a-z0-9+]*://(?:[^/]*@)?([\w.-]+)(?::\d+)?/([\w.~%/+-]+)", re.IGNORECASE)
REMOTE_OVER_SSH = re.compile(r"(?:[^/@:]+@)?([\w.-]{2,}):(?!//)([\w.~%/+-]+)")
MAX_REMOTE = 500


def is_absolute(directory: str) -> bool:
    return directory.startswith("/") or bool(WINDOWS_START.match(directory))


def with_slashes(directory: str) -> str:
    return directory.replace("\\", "/") if WINDOWS_START.match(directory) else directory


def place_of(directory: str) -> str:
    """Returns the spelling by which a directory is compared. One on a Windows drive is in lower case."""
    path = with_slashes(directory)
    if share := WSL_SHARE.match(path):
        path = path[share.end() :] or "/"
    if drive := DRIVE.match(path):
        letter = drive[1] or drive[2] or drive[3]
        path = f"{letter}:{path[drive.end() :]}".lower()
    return posixpath.normpath(path)


def places_above(place: str) -> list[str]:
    """Returns the folders that hold a place, the nearest first."""
    parts = place.split("/")
    return ["/".join(parts[:length]) or "/" for length in range(len(parts) - 1, 0, -1)]


def folder_name(directory: str) -> str:
    return directory.replace("\\", "/").rstrip("/").rpartition("/")[2]


def is_shared_folder(place: str) -> bool:
    return bool(SHARED_FOLDER.fullmatch(place))


def remote_of(url: str) -> str:
    """Returns a remote as host/path, without its protocol or credentials. A local path gives an empty string."""
    address = url.strip()
    found = REMOTE_URL.fullmatch(address) or REMOTE_OVER_SSH.fullmatch(address) if len(url) < MAX_REMOTE else None
    if not found:
        return ""
    path = found[2].strip("/").removesuffix(".git")
    return f"{found[1]}/{path}".lower()


def bare_name(path: str) -> str:
    """Returns the last part of a remote or a directory, so that `Git-Sync` and `git_sync` are one name."""
    return re.sub(r"[\W_]", "", folder_name(path).lower())
