"""What is kept of the active window."""

import re
from collections.abc import Iterable
from datetime import datetime

from conversations.masking import masked_line
from ingest.collectors.desktop.programs import Window
from ingest.collectors.recording import Finding

MAX_TITLE = 300
# Chromium's private windows have the same titles as its others, and Firefox says it in the user's language.
# So no window of a browser is kept. These are words in an application's name, class or role.
BROWSERS = frozenset(
    """
    arc brave browser chrome chromium comet crx dia duckduckgo edge edgemac epiphany falkon firefox floorp helium
    icecat iceweasel kagimacos konqueror librewolf luakit midori msedge navigator nyxt opera orion qutebrowser safari
    seamonkey thorium torbrowser vivaldi waterfox zen
    """.split()  # noqa: SIM905
)
PRIVATE_TITLE = re.compile(r"(?i)private browsing|incognito|inprivate|\(private\)")  # for a browser that is not listed
PASSWORD_MANAGERS = re.compile(
    r"(?i)password|bitwarden|keepass|keeweb|keychain|kwallet|seahorse|dashlane|lastpass|enpass|nordpass|proton.?pass"
    r"|world\.secrets|pinentry"
)
# Spinners, marks of unsaved changes and counts of unread messages would make one window look like many.
DECORATION = re.compile(r"^(?:\(\d+\+?\)|[^\w~/.(\[]+?(?=\s)|\s)+")


def description(window: Window | None, skipped: Iterable[str]) -> str:
    """Returns nothing for a window that must not be kept."""
    if window is None or _is_private(window):
        return ""
    everything = f"{window.application}\n{window.title}".casefold()
    if any(word.casefold() in everything for word in skipped if word):
        return ""
    words = DECORATION.sub("", window.title).split()
    title = " ".join(word for word in words if "://" not in word)
    application = masked_line(window.application, 60)
    return f"{masked_line(title, MAX_TITLE)} ({application})" if title else application


def finding(text: str, at: datetime) -> Finding:
    return Finding(f"{at:%H} {text}", "", at, text)  # With the hour in its key, it is kept once an hour.


def _is_private(window: Window) -> bool:
    names = f"{window.application} {window.role}"
    is_browser = not BROWSERS.isdisjoint(re.findall(r"[a-z]+", names.lower()))
    return is_browser or bool(PRIVATE_TITLE.search(window.title) or PASSWORD_MANAGERS.search(names))
