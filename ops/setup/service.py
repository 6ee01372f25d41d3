"""The always-on `threadark serve`."""

from dataclasses import dataclass
from pathlib import Path

from conversations.keys import key_files, passphrases
from conversations.lib import home
from conversations.lib.errors import ArchiveError
from ops.serving import address
from ops.setup import files, launch, managers, setup_state
from ops.setup.setup_state import Addition, SetupState


@dataclass(frozen=True)
class ServiceStatus:
    manager: str | None
    path: str | None
    installed: bool
    running: bool  # by the manager's word
    serving: bool  # some process serves this archive, be it the service or one started by hand

    def as_text(self) -> str:
        if self.manager is None:
            state = "No service manager answers here (a systemd user session, or launchd)."
        elif not self.installed:
            state = "The service is not installed. `threadark service install` installs it."
        else:
            activity = "running" if self.running else "not running; `threadark service restart` starts it"
            state = f"The service is installed in {self.path}. {self.manager} says that it is {activity}."
        served = "being served" if self.serving else "not being served"
        return f"{state}\nThis archive is {served}."


def status() -> ServiceStatus:
    if (manager := managers.find()) is None:
        return ServiceStatus(None, None, installed=False, running=False, serving=address.is_running())
    path = manager.path()
    return ServiceStatus(manager.name, str(path), path.exists(), manager.is_running(), address.is_running())


def install(saved: SetupState, manager: managers.ServiceManager) -> str:
    _require_key_in_keyring()
    is_served_by_hand = address.is_running() and not manager.is_running()
    definition = manager.definition(launch.command("serve", "--no-browser"), launch.environment())
    files.add(saved, manager.path(), definition, Addition("service"))
    manager.start()
    message = f"Installed {manager.path()}, and asked {manager.name} to start it now and at each login."
    if is_served_by_hand:
        message += " It will take over when you stop the `threadark serve` that is running now."
    return message


def _require_key_in_keyring() -> None:
    encryption = key_files.encryption_of(home.folder())
    if encryption and not passphrases.remembered(encryption.recipient):
        raise ArchiveError(
            "The archive is encrypted, and the service gets its key from the system keyring, which does not hold it. "
            "Run `threadark encrypt` to put it there, or start `threadark serve` yourself."
        )


def choose_and_install() -> str:
    """Installs the service outside set-up, and records that as the user's choice."""
    manager = managers.require()
    with setup_state.editing() as saved:
        saved.choose("service", accepted=True)
        return install(saved, manager)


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
