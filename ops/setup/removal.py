"""Takes back what set-up added, and says where the data still is."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from conversations.keys import vault
from conversations.lib import home
from conversations.lib.errors import ArchiveError
from ingest import discovery
from ops.backups import destinations
from ops.setup import files, hook_entries, mcp_entries, service, setup_state
from ops.setup.setup_state import SetupState
from ops.setup.steps import SetupStep, attempt
from ops.sync import remembered

KINDS = ("service", "hooks", "mcp", "skill")  # Hooks go before the MCP entry, whose file they may share.


@dataclass(frozen=True)
class DataLocation:
    what: str
    path: str
    exists: bool

    def __str__(self) -> str:
        remark = "" if self.exists else " (not there now)"
        return f"{self.what}: {self.path}{remark}"


def remove_added(kinds: tuple[str, ...] = KINDS, *, dry_run: bool = False) -> list[SetupStep]:
    saved = setup_state.load()
    has_additions = bool(saved.added or saved.hooks)
    # Editing would create an archive where there is none.
    with setup_state.editing() if has_additions and not dry_run else nullcontext(saved) as saved:
        return [
            attempt(kind, partial(_undo, saved, kind, path, dry_run=dry_run), dry_run=dry_run)
            for kind in kinds
            for path in saved.paths(kind)
        ]


def remove_service() -> str:
    """Removes the service alone, and records that as the user's choice."""
    steps = remove_added(("service",))
    if not steps:
        return "No service was installed for this archive."
    text = "\n".join(step.message for step in steps)
    if any(step.outcome != "done" for step in steps):
        raise ArchiveError(text)
    with setup_state.editing() as saved:
        saved.choose("service", accepted=False)
    return text


def _undo(saved: SetupState, kind: str, path: Path, *, dry_run: bool) -> str:
    verb = "Would remove" if dry_run else "Removed"
    if kind == "hooks":
        return hook_entries.uninstall(saved, path, dry_run=dry_run)
    if kind == "mcp":
        was_there = mcp_entries.disconnect(saved, path, dry_run=dry_run)
        return f"{verb} the threadark entry from {path}." if was_there else f"{path} has no threadark entry any more."
    if dry_run:
        files.read_if_ours(saved, path)
    elif kind == "service":
        return service.uninstall(saved, path)
    else:
        files.remove_added(saved, path)
    return f"{verb} the {kind}, {path}."


def remaining_data() -> list[DataLocation]:
    machine = discovery.this_machine()
    models = machine.folder("XDG_CACHE_HOME", ".cache") / "huggingface/hub"
    if machine.env.get("HF_HUB_CACHE"):
        models = machine.folder("HF_HUB_CACHE", "")
    elif machine.env.get("HF_HOME"):
        models = machine.folder("HF_HOME", "") / "hub"
    places = [
        ("archive", home.folder()),
        *(("backup", destination) for destination in destinations.known().paths),
        ("model cache", models),
    ]
    return [DataLocation(what, str(path), path.exists()) for what, path in places] + _remotes()


def _remotes() -> list[DataLocation]:
    """A bucket or a server is taken to be there, since uninstalling uses no network."""
    vault.stop_asking()  # An encrypted archive's list of remotes is not worth a prompt.
    try:
        addresses = [remote.address for remote in remembered.remotes()]
    except ArchiveError:
        return [DataLocation("remotes, whose list is encrypted or damaged", str(home.state() / "sync"), exists=True)]
    return [
        DataLocation("remote", address, exists=not Path(address).is_absolute() or Path(address).exists())
        for address in addresses
    ]
