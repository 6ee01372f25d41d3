"""Starts the user's own programs: the default application for a file or a link, and the clipboard's."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

from conversations.lib import user_environment
from conversations.lib.errors import ArchiveError

# An opener may last as long as the application that it started. One that fails does so at once.
OPENER_SECONDS = 0.5
COPY_SECONDS = 5
# Each with the variable that shows its display to be there.
LINUX_COPIERS = (
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
)


def opener() -> str:
    """Returns the program that opens things, or says why there is none."""
    if sys.platform == "darwin":
        return "open"
    # Without a display, xdg-open would start a text browser that nobody can see.
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise ArchiveError("Nothing can be opened, because there is no desktop here: DISPLAY is not set.")
    if program := shutil.which("xdg-open"):
        return program
    raise ArchiveError("Nothing can be opened, because xdg-open is not on the PATH. Install xdg-utils.")


def open_in_application(target: str) -> None:
    """`target` is an absolute path or an http(s) address, which the caller has found safe to open."""
    process = subprocess.Popen(
        [opener(), target],
        env=user_environment.get(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    with suppress(subprocess.TimeoutExpired):
        if process.wait(OPENER_SECONDS):
            raise ArchiveError("No application would open it. Choose a default one in your desktop's settings.")


def copy(text: str) -> bool:
    """Puts a text on the clipboard. Returns False if no program here could."""
    commands = [command for variable, command in LINUX_COPIERS if os.environ.get(variable)]
    for command in [["pbcopy"]] if sys.platform == "darwin" else commands:
        with suppress(OSError, subprocess.SubprocessError):
            # No pipes for its output: xclip stays behind to serve the text, and would keep them open.
            subprocess.run(
                command,
                input=text.encode(errors="replace"),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=COPY_SECONDS,
                check=True,
                start_new_session=True,
            )
            return True
    return False
