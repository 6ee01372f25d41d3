"""How each remote stands as a backup. Nothing here uses the network."""

from pathlib import Path

from conversations.lib import clock
from conversations.lib.state_files import command
from ops.health import checks
from ops.health.checks import Check
from ops.health.concerns import Concern
from ops.health.report import RemoteStatus
from ops.sync import stores
from ops.sync.remembered import RememberedRemote


def describe(remote: RememberedRemote, unattended: Check | None) -> tuple[RemoteStatus, Concern | None]:
    """`unattended` is the last sync by the server or the nightly round."""
    address = remote.address
    moment = clock.parse(remote.synced_at) if remote.synced_at else None
    note = f"It was last synced {clock.ago(moment)}." if moment else "No sync has yet ended well."
    status = RemoteStatus(address, "ok", remote.synced_at or None, note)
    again = f"Run `{command('sync', address)}`."
    give_up = f"If you no longer use it, run `{command('sync', '--remove', address)}`."
    if absence := _absence(address):
        status.state = "missing"
        return status, Concern(absence.what, absence.remedy)
    if unattended and not unattended.ok and not is_superseded(unattended, remote):
        status.state = "failed"
        cause = Concern.of(unattended.summary)
        return status, Concern(f"The automatic sync failed {unattended.ago}: {cause.what}", cause.remedy or again)
    if remote.failures or not moment:
        status.state = "failed"
        cause = Concern.of(remote.failures[0] if remote.failures else "It was interrupted.")
        return status, Concern(f"The last sync with {address} was not whole: {cause.what}", cause.remedy or again)
    if clock.distance(moment) > checks.OLD:
        status.state = "old"
        return status, Concern(f"The copy in {address} is old. {note}", f"{again} {give_up}")
    return status, None


def is_superseded(unattended: Check, remote: RememberedRemote) -> bool:
    """Whether a sync by hand has ended well since."""
    return remote.synced_at > unattended.at


def _absence(address: str) -> stores.RemoteError | None:
    if Path(address).is_absolute():
        try:
            with stores.connect(address, known=True):
                pass
        except stores.RemoteError as error:
            return error
    return None
