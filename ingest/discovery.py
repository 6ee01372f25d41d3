"""Finds source files, on this machine or under the paths that the user names, without reading them."""

import os
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import starmap
from pathlib import Path

from conversations import index
from conversations import provider as api
from conversations.lib import config
from conversations.lib.errors import ArchiveError, NotFoundError
from conversations.models import Problem, Thread
from ingest.capture.cursors import stamp
from ingest.capture.records import plain
from ingest.problems import guarded, unreadable
from ingest.shortcut.recording import Environment


@dataclass
class FoundBundle:
    """A bundle whose files exist, as it looked when it was found."""

    provider: api.Provider
    bundle: api.Bundle
    key: int  # of its `Stamp`
    stamp: int  # changes whenever a file does
    size: int
    modified: float

    @property
    def path(self) -> Path:
        return self.bundle.files[0]

    def sessions(self) -> Iterable[api.Session]:
        return self.provider.sessions(self.bundle)


@dataclass
class Discovered:
    bundles: list[FoundBundle] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def add(self, provider: api.Provider, bundle: api.Bundle) -> None:
        statuses = {}
        for path in bundle.files:
            try:
                status = path.stat()
                if stat.S_ISDIR(status.st_mode):
                    os.scandir(path).close()  # `walk` could not list it, and this says why.
            except FileNotFoundError:
                continue
            except OSError as error:
                self.problems.append(unreadable(provider.name, path, error))
                continue
            if stat.S_ISREG(status.st_mode):
                statuses[path] = status
        if statuses:
            key = api.fingerprint(f"{provider.name}\0{plain(next(iter(statuses)))}")
            state = api.fingerprint(repr([provider.version, bundle.stamp, *starmap(_stamp, statuses.items())]))
            size = sum(status.st_size for status in statuses.values())
            modified = max(status.st_mtime for status in statuses.values())
            self.bundles.append(
                FoundBundle(provider, api.Bundle(bundle.root, list(statuses)), key, state, size, modified)
            )

    def scan(self, provider: api.Provider, machine: api.Machine) -> None:
        for store in stores_of(provider, machine, self.problems):
            for bundle in guarded(partial(provider.scan, store), provider.name, store, self.problems):
                self.add(provider, bundle)

    def offer(self, provider: api.Provider, files: Iterable[Path], taken: set[Path]) -> None:
        for file in files:
            try:
                bundle = None if file in taken else provider.claim(file)
            except Exception as error:
                self.problems.append(unreadable(provider.name, file, error))
                continue
            if bundle:
                self.add(provider, bundle)
                taken.update([file, *bundle.files])


def _stamp(path: Path, status: os.stat_result) -> list[int]:
    if path.name.endswith("-wal"):
        # Not its change time: SQLite sets the owner of a write-ahead log whenever root reads the database.
        return [status.st_ino, status.st_size, status.st_mtime_ns]
    return stamp(status)


def stores_of(provider: api.Provider, machine: api.Machine, problems: list[Problem]) -> list[Path]:
    """Returns the places where a provider looks by itself, and then those that config.toml adds."""
    stores = list(guarded(partial(provider.stores, machine), provider.name, Path(provider.name), problems))
    if machine.is_live:
        stores += [machine.home / folder.removeprefix("~/") for folder in config.strings("stores", provider.name)]
    return list(dict.fromkeys(stores))


def this_machine() -> api.Machine:
    return api.Machine(Path.home(), Environment(), cache(known_projects), is_live=True)


def known_projects() -> list[Path]:
    try:
        with index.reading() as has_archive:
            projects = Thread.objects.filter(project__startswith="/").values_list("project", flat=True).distinct()
            return sorted(map(Path, projects)) if has_archive else []
    except index.NoIndexError:
        return []


def on_this_machine(providers: Iterable[api.Provider]) -> Discovered:
    discovered = Discovered()
    machine = this_machine()
    for provider in providers:
        discovered.scan(provider, machine)
    return discovered


def in_paths(providers: Sequence[api.Provider], paths: Iterable[Path]) -> Discovered:
    """A path may be a file, a store, a copy of a home directory, or any folder with such files somewhere in it."""
    discovered = Discovered()
    for path in paths:
        path = path.expanduser().resolve()
        if not path.exists():
            raise NotFoundError(f"There is no file or folder {plain(path)}. Nothing was changed.")
        bundles_before = len(discovered.bundles)
        problems_before = len(discovered.problems)
        if path.is_dir():
            for provider in providers:
                discovered.scan(provider, api.Machine(path))
        taken = {file for found in discovered.bundles for file in found.bundle.files}
        files = list(api.walk(path)) if path.is_dir() else [path]
        # Provider by provider, so that an export has its attachments before they can pass for documents.
        for provider in providers:
            discovered.offer(provider, files, taken)
        if len(discovered.bundles) == bundles_before:
            causes = [problem.what for problem in discovered.problems[problems_before:]]
            names = ", ".join(provider.name for provider in providers)
            cause = causes[0] if causes else f"{plain(path)} holds nothing in a format that Threadark knows ({names})."
            raise ArchiveError(f"{cause} Nothing was changed.")
    return discovered
