"""Stand-ins on the PATH for the user's own programs, such as a harness or xdg-open."""

import os


def stand_in(machine, name, script):
    machine.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    machine.env["PATH"] = f"{machine.home / 'bin'}:{os.environ['PATH']}"


def fake_desktop(machine):
    """Returns a function that lists what was opened. The display is no address, so nothing can reach one."""
    machine.env["DISPLAY"] = "none"
    log = machine.write("opened", "")
    for opener in ("xdg-open", "open"):
        stand_in(machine, opener, f'printf "%s\\n" "$@" >> "{log}"')
    return lambda: log.read_text().splitlines()
