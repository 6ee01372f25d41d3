"""Recognises the account exports among the downloads. One that is not imported may be the only copy of its chats."""

from dataclasses import dataclass, field
from pathlib import Path

from conversations import index
from conversations.lib import state_files
from conversations.models import Stamp
from conversations.plugins import registry
from ingest import discovery
from ingest.providers.exports.account import AccountExport
from ingest.sources.policy import Policy

SUFFIXES = (".zip", ".json")


@dataclass
class FoundExports:
    """Holds the reason for leaving each file."""

    waiting: dict[Path, str] = field(default_factory=dict)
    doubtful: dict[Path, str] = field(default_factory=dict)


def among_files(files: list[Path]) -> FoundExports:
    loaded = registry.load()
    candidates = [path for path in files if path.suffix.lower() in SUFFIXES]
    discovered = discovery.Discovered()
    taken: set[Path] = set()
    for provider in loaded.providers.values():
        if isinstance(provider, AccountExport):
            discovered.offer(provider, candidates, taken)
    found = FoundExports()
    for problem in discovered.problems:
        found.doubtful[Path(problem.path)] = "it may be an export, and cannot be read"
    policy = Policy.current(loaded.disabled)
    for export in discovered.bundles:
        if not _is_imported(export, policy):
            found.waiting |= dict.fromkeys(export.bundle.files, f"it belongs with {export.path.name}")
            command = state_files.command("ingest", export.path)
            found.waiting[export.path] = f"an export of {export.provider.name}: run `{command}`"
    return found


def _is_imported(export: discovery.FoundBundle, policy: Policy) -> bool:
    """Ingest leaves this stamp only for a file that it has read to its end, without a problem."""
    with index.reading() as has_archive:
        return has_archive and Stamp.objects.filter(key=export.key, value=export.stamp ^ policy.stamp).exists()
