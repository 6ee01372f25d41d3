"""Remembers a store that the user named, so that later ingests and the service keep it current."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from conversations import provider as api
from conversations.lib import config
from conversations.plugins import registry
from ingest import discovery
from ingest.capture.records import plain
from ingest.problems import guarded


def remember(paths: Iterable[Path], source: str | None) -> Iterator[tuple[str, Path]]:
    """Adds to config.toml each path that is a store and is not read already. Yields those, with their sources."""
    loaded = registry.load()
    machine = discovery.this_machine()
    providers = [
        provider
        for name, provider in loaded.providers.items()
        if source in (None, name) and name not in loaded.disabled and name not in loaded.custom
    ]
    for path in paths:
        folder = path.expanduser().resolve()
        if not folder.is_dir() or plain(folder) != str(folder):  # TOML cannot spell a name that is not UTF-8.
            continue
        owner = next((provider for provider in providers if _is_store(provider, folder)), None)
        if owner and not any(
            folder.is_relative_to(store.resolve()) for store in discovery.stores_of(owner, machine, [])
        ):
            config.set_membership("stores", owner.name, str(folder), present=True)
            yield owner.name, folder


def _is_store(provider: api.Provider, folder: Path) -> bool:
    """A scan goes by names alone, and would take many a folder for a store, so the content must agree."""

    def recognised() -> list[bool]:
        return [any(provider.claim(file) for bundle in provider.scan(folder) for file in bundle.files[:1])]

    return any(guarded(recognised, provider.name, folder, []))
