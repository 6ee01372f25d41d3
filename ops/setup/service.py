"""The always-on `threadark serve`."""

from dataclasses import dataclass
from pathlib import Path

from conversations.lib.errors import ArchiveError
from ops.serving import address
from ops.setup import files, launch, managers
from ops.setup.setup_state import Addition, SetupState


@dataclass(frozen=True)
class ServiceStatus:
    manager: str | None
    path: str | None
    installed: bool
    running: bool  # by the manager's word
    serving: bool  # some process serves this archive, be it the service or one started by hand


def status() -> ServiceStatus:
    if (manager := managers.find()) is None:
        return ServiceStatus(None, None, installed=False, running=False, serving=address.is_running())
    path = manager.path()
    return ServiceStatus(manager.name, str(path), path.exists(), manager.is_running(), address.is_running())


def install(saved: SetupState, manager: managers.ServiceManager) -> str:
    is_served_by_hand = address.is_running() and not manager.is_running()
    definition = manager.definition(launch.command("serve", "--no-browser"), launch.environment())
    files.add(saved, manager.path(), definition, Addition("service"))
    manager.start()
    note = " It will take over when you stop the `threadark serve` that is running now." * is_served_by_hand
    return f"Installed {manager.path()}, and asked {manager.name} to start it now and at each login.{note}"


def restart() -> str:
    manager = managers.require()
    if not manager.path().exists():
        raise ArchiveError("The service is not installed. `threadark service install` installs it.")
    manager.start()
    return f"Asked {manager.name} to restart the service."


def uninstall(saved: SetupState, path: Path) -> str:
    files.read_if_ours(saved, path)
    manager = managers.find()
    if manager:
        manager.stop()
    else:
        # What `systemctl disable` would have removed.
        link = path.parent / "default.target.wants" / path.name
        if link.is_symlink():
            link.unlink()
    files.remove_added(saved, path)
    if manager is None:
        return f"Removed {path}. No service manager answers here, so a running service was not stopped."
    manager.reload()
    return f"Stopped the service and removed {path}."
