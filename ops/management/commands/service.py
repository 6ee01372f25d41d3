from argparse import ArgumentParser
from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import ArchiveError
from conversations.masking import printable
from ops.setup import managers, removal, service, setup_state


class Command(Verb):
    help = "Keep `threadark serve` always on, as a systemd user unit or a launchd agent."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=("install", "uninstall", "restart", "status"))

    def handle(self, *args: Any, **flags: Any) -> None:
        if flags["action"] == "status":
            status = service.status()
            document = vars(status)
            text = _described(status)
        else:
            text = {"install": _install, "uninstall": _uninstall, "restart": service.restart}[flags["action"]]()
            document = {"done": text}
        if flags["json"]:
            self.print_json(document)
        else:
            self.stdout.write(printable(text))


def _install() -> str:
    manager = managers.require()
    with setup_state.editing() as saved:
        saved.choose("service", accepted=True)
        return service.install(saved, manager)


def _uninstall() -> str:
    steps = removal.remove_added(("service",))
    if not steps:
        return "No service was installed for this archive."
    text = "\n".join(step.message for step in steps)
    if any(step.outcome != "done" for step in steps):
        raise ArchiveError(text)
    with setup_state.editing() as saved:
        saved.choose("service", accepted=False)
    return text


def _described(status: service.ServiceStatus) -> str:
    if status.manager is None:
        state = "No service manager answers here (a systemd user session, or launchd)."
    elif not status.installed:
        state = "The service is not installed. `threadark service install` installs it."
    else:
        activity = "running" if status.running else "not running; `threadark service restart` starts it"
        state = f"The service is installed in {status.path}. {status.manager} says that it is {activity}."
    return f"{state}\nThis archive is {'' if status.serving else 'not '}being served."
