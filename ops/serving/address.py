"""Where the running server is, and the key that lets its owner in."""

import os
import sys
import webbrowser

from conversations import home
from conversations.truth import disk
from ops.admitting import tokens
from retrieval import threads

LOCK = "serve.lock"


def owner_key() -> str:
    path = home.folder() / "owner.key"
    if not (path.exists() and path.read_text().strip()):
        disk.write_atomically(path, tokens.new_secret().encode())
    return path.read_text().strip()


def entrance() -> str:
    """The address that sets the cookie."""
    return f"{threads.viewer()}/?key={owner_key()}"


def is_running() -> bool:
    if not home.state().is_dir():
        return False
    try:
        with home.exclusive(LOCK, on_wait=None):
            return False
    except home.BusyError:
        return True


def open_browser() -> None:
    # Without a display, Python would start a text browser in this very terminal.
    if sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        webbrowser.open(entrance())
