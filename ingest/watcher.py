"""Notices which sources' files are changing."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from conversations import provider as api
from conversations.plugins import registry
from ingest import discovery

# Not opening or closing, which ingest itself does.
CHANGES = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
]


class WatchedFolder(NamedTuple):
    source: str
    path: Path
    is_deep: bool  # whether to look below it


class Watcher:
    def __init__(self) -> None:
        self.woken = threading.Event()
        self.lock = threading.Lock()
        self.sources: set[str] = set()
        self.has_new_folder = False
        self.watches: dict[tuple[WatchedFolder, int], ObservedWatch] = {}  # by folder and inode
        self.observer = Observer()
        self.observer.start()

    def renew(self) -> None:
        loaded = registry.load()
        machine = discovery.this_machine()
        wanted = set()
        for provider in loaded.providers.values():
            if provider.name in loaded.disabled:
                continue
            for folder in _folders_to_watch(provider, machine):
                with suppress(OSError):
                    wanted.add((folder, folder.path.stat().st_ino))  # A folder that is made anew needs a new watch.
        for gone in self.watches.keys() - wanted:
            with suppress(KeyError):
                self.observer.unschedule(self.watches.pop(gone))
        for folder, inode in wanted - self.watches.keys():
            with suppress(OSError):  # The system has no more watches, and the sweep must do.
                handler = _Handler(self, folder.source, is_deep=folder.is_deep)
                self.watches[folder, inode] = self.observer.schedule(
                    handler, str(folder.path), recursive=folder.is_deep, event_filter=CHANGES
                )

    def take_changes(self) -> tuple[set[str], bool]:
        """Returns the sources that have changed since the last call, and whether a new folder may need a watch."""
        with self.lock:
            changes = self.sources, self.has_new_folder
            self.sources = set()
            self.has_new_folder = False
            self.woken.clear()
        return changes

    def stop(self) -> None:
        self.observer.stop()
        self.observer.join()


class _Handler(events.FileSystemEventHandler):
    def __init__(self, watcher: Watcher, source: str, *, is_deep: bool) -> None:
        self.watcher = watcher
        self.source = source
        self.is_deep = is_deep

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = str(event.src_path)
        # Merely reading a database does these, and would wake the next read.
        if path.endswith("-shm") or (path.endswith("-wal") and not _has_content(Path(path))):
            return
        with self.watcher.lock:
            self.watcher.sources.add(self.source)
            self.watcher.has_new_folder |= event.is_directory and not self.is_deep
            self.watcher.woken.set()


def _has_content(path: Path) -> bool:
    try:
        return path.stat().st_size > 0
    except OSError:
        return False


def _folders_to_watch(provider: api.Provider, machine: api.Machine) -> set[WatchedFolder]:
    """A store's own folder, and only those below it that hold conversations: a store may be a whole project."""
    folders: set[WatchedFolder] = set()
    discovered = discovery.Discovered()
    discovered.scan(provider, machine)
    for store in discovery.stores_of(provider, machine, []):
        files = [found.path.relative_to(store) for found in discovered.bundles if found.path.is_relative_to(store)]
        tops = {path.parts[0] for path in [*files, *map(Path, provider.expected)] if len(path.parts) > 1}
        folders |= {WatchedFolder(provider.name, store / top, is_deep=True) for top in tops}
        if files or provider.expected:
            folder = store if store.is_dir() or not store.exists() else store.parent
            folders.add(WatchedFolder(provider.name, folder, is_deep=False))
    return folders
