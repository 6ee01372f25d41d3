"""Loads providers by dotted name: the built-in ones, and those of the entry-point group `threadark.providers`."""

import re
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pkgutil import resolve_name

from django.conf import settings

from conversations.provider import Provider

SOURCE_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,39}")


@dataclass
class Registry:
    providers: dict[str, Provider] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # why a provider did not load, by its dotted name


def targets() -> list[str]:
    return [*settings.PROVIDERS, *(point.value for point in entry_points(group="threadark.providers"))]


def load() -> Registry:
    registry = Registry()
    for target in targets():
        try:
            provider = resolve_name(target)()
            if not SOURCE_NAME.fullmatch(provider.name):
                raise ValueError(f"{provider.name!r} is not lower-case letters, digits and hyphens")
            registry.providers[provider.name] = provider
        except Exception as error:  # Someone else's code: it costs only its own source.
            registry.failures[target] = f"{type(error).__name__}: {error}"
    return registry
