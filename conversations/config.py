"""The archive's config.toml. It is read when it is needed, so that a running server sees a change."""

import os
import tomllib
from pathlib import Path
from typing import Any

from conversations import home
from conversations.errors import ArchiveError


def path() -> Path:
    return home.folder() / "config.toml"


def section(name: str) -> dict[str, Any]:
    try:
        found = tomllib.loads(path().read_text("utf-8-sig")).get(name, {})
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ArchiveError(f"{path()} is not valid TOML in UTF-8: {error}. Mend or delete it.") from error
    if not isinstance(found, dict):
        raise ArchiveError(f"In {path()}, {name} must be a table, headed [{name}].")
    return found


def text(table: str, key: str, variable: str, default: str = "") -> str:
    """A setting that an environment variable overrides."""
    return os.environ.get(variable) or str(section(table).get(key, default))
