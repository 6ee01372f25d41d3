"""Names the copies of an archive's text that `encrypt` leaves as they are."""

from collections.abc import Iterator

from conversations.keys import private_files, vault
from conversations.lib import home
from conversations.plugins import overrides, registry
from ingest import discovery
from ingest.uploads import dumps
from ops.forgetting.forget import earlier_archives
from ops.setup import setup_state

SAMPLES = ("samples.json", "healthy.json")


def unreached() -> Iterator[str]:
    for archive in earlier_archives():
        if not vault.is_encrypted(archive):
            yield f"{archive} (an archive that a restore left. Delete it when you no longer need it)"
    for folder in sorted({path.parent for name in SAMPLES for path in overrides.folder().glob(f"*/{name}")}):
        yield f"{folder} (samples for mending a parser, which backups hold too)"
    kept = [dumps.folder() / dumps.IMPORTED, dumps.folder() / dumps.FAILED]
    for dump in sorted(path for folder in (dumps.folder(), *kept) for path in folder.glob("*") if path not in kept):
        if dump.is_symlink():
            yield f"{dump} (a link to an export that is outside the archive)"
        elif not all(map(private_files.is_sealed, dumps.files_of(dump))):
            yield f"{dump} (an export that is still arriving. The server encrypts it when it imports it)"
    if any(path.suffix == ".service" for path in setup_state.load().paths("service")):
        yield "systemd's journal (whatever errors the service has logged so far)"


def sources() -> list[str]:
    """Lists the stores of the harnesses that the archive has threads from."""
    machine = discovery.this_machine()
    archived = {folder.name for folder in home.truth().folder.glob("threads/*")}
    providers = [provider for name, provider in registry.load().providers.items() if name in archived]
    stores = {store for provider in providers for store in discovery.stores_of(provider, machine, [])}
    return sorted(str(store) for store in stores if store.exists())
