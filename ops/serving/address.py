"""Where the running server is, and the key that lets its owner in."""

import os
import sys
import webbrowser

from conversations.lib import home, state_files
from conversations.masking import KEY_PREFIX
from conversations.truth import disk
from ops.auth import tokens
from retrieval import threads

LOCK = "serve.lock"
# A whole key of Threadark's, or a long one of the owner's own. One that was cut short could be guessed.
KEY = rf"\s*({KEY_PREFIX}[A-Za-z0-9_-]{{43}}|(?!{KEY_PREFIX})[!-~]{{16,}})\s*"


def saved_key() -> str | None:
    path = home.folder() / "owner.key"
    remedy = f"Run {state_files.removal(path)}. The server makes a new key when it next starts."
    key = state_files.read_line(path, KEY, remedy=remedy)
    return key and key.strip()


def owner_key() -> str:
    if key := saved_key():
        return key
    key = tokens.new_secret()
    disk.write_atomically(home.folder() / "owner.key", key.encode())
    return key


def login_url() -> str:
    """The address that sets the cookie."""
    return f"{threads.served_at() or threads.viewer()}/?key={owner_key()}"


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
        webbrowser.open(login_url())
