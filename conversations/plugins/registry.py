"""Loads the providers: built in, from entry points, from the plugins folder, and the user's custom sources."""

import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name

from django.conf import settings

from conversations import journal
from conversations.lib import config, home
from conversations.plugins.overrides import Override
from conversations.provider import Provider, fingerprint

SOURCE_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,39}")


@dataclass
class Registry:
    providers: dict[str, Provider] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # why a provider did not load, by where it is
    # Sources that take nothing in. Their providers still parse what is archived.
    disabled: set[str] = field(default_factory=set)
    custom: dict[str, journal.JournalEntry] = field(default_factory=dict)
    originals: dict[str, Provider] = field(default_factory=dict)  # each provider as it is without an override

    def add(self, provider: Provider) -> None:
        if not SOURCE_NAME.fullmatch(provider.name):
            raise ValueError(f"{provider.name!r} is not lower-case letters, digits and hyphens")
        if not (provider.parser and provider.version > 0):
            raise ValueError("it needs a parser, and a version of 1 or more")
        self.providers[provider.name] = provider

    def release_of(self, source: str) -> str:
        return f"{importlib.metadata.version('threadark')}/{self.originals[source].version}"

    @contextmanager
    def loading(self, where: object) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # Someone else's code: it costs only its own source.
            self.failures[str(where)] = f"{type(error).__name__}: {error}"


def targets() -> list[str]:
    folders = [Path(entry) for entry in sys.path]
    versions = tuple((folder, folder.stat().st_mtime_ns) for folder in folders if folder.exists())
    return [*settings.PROVIDERS, *_installed_targets(versions)]


@lru_cache(maxsize=1)
def _installed_targets(folder_versions: object) -> list[str]:
    """Reads every installed package's metadata, so a server does it again only when a package comes or goes."""
    return [point.value for point in importlib.metadata.entry_points(group="threadark.providers")]


def load() -> Registry:
    registry = Registry(disabled=set(config.strings("sources", "disabled")))
    for target in targets():
        with registry.loading(target):
            registry.add(resolve_name(target)())
    for path in sorted((home.folder() / "plugins").glob("[!._]*.py")):
        with registry.loading(path):
            for provider in _providers_in(path):
                registry.add(provider)
    for name, entry in {entry.body["name"]: entry for entry in journal.current("source")}.items():
        with registry.loading(f"of the custom source {name}"):
            registry.add(resolve_name(settings.CUSTOM_PROVIDER)(entry.body))
            registry.custom[name] = entry
            if entry.body.get("removed"):
                registry.disabled.add(name)
    registry.originals = dict(registry.providers)
    for override in map(Override.of, registry.originals):
        if override.tested and not override.is_outdated(registry.release_of(override.source)):
            with registry.loading(override.path):
                if override.digest() != override.tested:
                    remedy = f"run `threadark sources fix {override.source} --activate`"
                    raise ValueError(f"it has changed since its tests passed; {remedy}")
                for provider in _providers_in(override.path):
                    registry.add(provider)
    return registry


def _providers_in(path: Path) -> list[Provider]:
    code = path.read_bytes()
    stamp = fingerprint(code.hex())
    spec = importlib.util.spec_from_file_location(f"threadark_plugin_{abs(stamp):x}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Compiled here, because cached bytecode misses an edit that is made within a second and keeps the file's size.
    exec(compile(code, path, "exec"), vars(module))
    classes = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, Provider)]
    providers = [kind() for kind in classes if kind.__module__ == spec.name and hasattr(kind, "name")]
    if not providers:
        raise ValueError("it defines no Provider with a name")
    for provider in providers:
        # Any edit counts as a new parser, and so does a new version of one that it extends.
        provider.version = 1 + (stamp + provider.version) % 2**31
    return providers
