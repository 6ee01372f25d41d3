"""The user's changes to which sources there are, and which are let in."""

from pathlib import Path

from conversations import journal
from conversations.lib import config
from conversations.lib.errors import UsageError
from conversations.plugins import registry
from conversations.projects import absolute
from ingest.capture.records import plain
from ingest.providers.custom import resume_command


def known(name: str) -> registry.Registry:
    loaded = registry.load()
    if name not in loaded.providers:
        raise UsageError(f"There is no source {name!r}. The sources are: {', '.join(loaded.providers)}.")
    return loaded


def add(name: str, path: str, keys: dict[str, str], resume: str) -> None:
    """Adding a custom source again changes its definition, and the next ingest parses its threads afresh."""
    loaded = registry.load()
    if not registry.SOURCE_NAME.fullmatch(name):
        raise UsageError("A source's name is up to 40 lower-case letters, digits and hyphens.")
    if name in loaded.providers and name not in loaded.custom:
        raise UsageError(f"{name} is a source already. Choose another name.")
    try:
        resume_command(resume, "", "", "")
    except ValueError as error:
        raise UsageError(f"The resume template is wrong: {error}.") from None
    pattern = Path(absolute(path))
    definition = {
        "name": name,
        "path": pattern / "**/*.jsonl" if pattern.is_dir() else pattern,
        **keys,
        "resume": resume,
    }
    earlier = loaded.custom.get(name)
    journal.append("source", {key: plain(value) for key, value in definition.items()}, earlier.id if earlier else None)


def remove(name: str) -> None:
    """The definition stays in the journal, because the source's threads cannot be parsed without it."""
    entry = known(name).custom.get(name)
    if entry is None:
        raise UsageError(f"Only a custom source can be removed. `threadark sources disable {name}` keeps this one out.")
    journal.append("source", entry.body | {"removed": True}, entry.id)


def set_enabled(name: str, *, enabled: bool) -> None:
    known(name)
    config.set_membership("sources", "disabled", name, present=not enabled)


def set_excluded(folder: str, *, excluded: bool) -> None:
    config.set_membership("sources", "exclude", plain(absolute(folder)), present=excluded)
