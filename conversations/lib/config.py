"""The archive's config.toml. It is read when it is needed, so that a running server sees a change."""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.truth import disk


def path() -> Path:
    return home.folder() / "config.toml"


def section(name: str) -> dict[str, Any]:
    try:
        found = tomllib.loads(path().read_text("utf-8-sig")).get(name, {})
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ArchiveError(
            f"{path()} is not valid TOML in UTF-8: {error}. "
            "Mend it in an editor, or delete it to have the default settings. Each backup holds a copy."
        ) from error
    if not isinstance(found, dict):
        raise ArchiveError(f"In {path()}, {name} must be a table, headed [{name}].")
    return found


def text(table: str, key: str, variable: str, default: str = "") -> str:
    """A setting that an environment variable overrides."""
    return os.environ.get(variable) or str(section(table).get(key, default))


def number(table: str, key: str, default: float) -> float:
    value = section(table).get(key, default)
    if type(value) not in (int, float) or not 0 <= value <= 100_000:
        raise ArchiveError(f"In {path()}, {key} under [{table}] must be a number from 0 to 100,000.")
    return float(value)


def strings(table: str, key: str) -> list[str]:
    values = section(table).get(key, [])
    if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
        raise ArchiveError(f"In {path()}, {key} under [{table}] must be a list of strings.")
    return values


def set_membership(table: str, key: str, value: str, *, present: bool) -> None:
    def members() -> list[str]:
        others = [other for other in strings(table, key) if other != value]
        return [*others, value] if present else others

    put(table, key, members)


def put(table: str, key: str, value: Callable[[], object]) -> None:
    """Keeps the user's comments and everything else. `value` is called while no one else can write."""
    import tomlkit

    home.create()
    with home.exclusive("config.lock", on_wait=lambda: None):
        section(table)  # It says so, if the file is not valid.
        document = tomlkit.parse(path().read_text("utf-8-sig") if path().exists() else "")
        document.setdefault(table, tomlkit.table())[key] = value()
        disk.write_atomically(path(), tomlkit.dumps(document).encode())
