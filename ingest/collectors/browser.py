"""The addresses and titles in Chromium's and Firefox's history. No other file of a profile is opened."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit, urlunsplit

from conversations.masking import MASK
from conversations.provider import Machine, SourceError
from ingest.collectors.recording import Finding

MAX_VISITS = 5000
MAX_URL = 2000
CHROMIUMS = (
    "google-chrome",
    "Google/Chrome",
    "chromium",
    "Chromium",
    "BraveSoftware/Brave-Browser",
    "microsoft-edge",
    "Microsoft Edge",
    "vivaldi",
    "Vivaldi",
)
# By a store's file name: the query, and the moment from which it counts microseconds.
# The visits nearest to now are taken, so that those from a clock that was far ahead do not crowd out the rest.
FORMATS = {
    "History": (
        "SELECT visit_time, urls.url, title FROM visits JOIN urls ON urls.id = visits.url "
        "ORDER BY abs(visit_time - ?) LIMIT ?",
        datetime(1601, 1, 1, tzinfo=UTC),
    ),
    "places.sqlite": (
        "SELECT visit_date, url, title FROM moz_historyvisits JOIN moz_places ON moz_places.id = place_id "
        "ORDER BY abs(visit_date - ?) LIMIT ?",
        datetime(1970, 1, 1, tzinfo=UTC),
    ),
}
# A secret can have any name, so only these are kept.
HARMLESS_PARAMETERS = frozenset({"q", "query", "search", "search_query", "v", "page", "tab", "lang"})
SECRET_IN_PATH = re.compile(
    r"(?i)(/[\w-]{0,40}(?:reset|token|invite|verify|confirm|magic|login|auth)[\w-]{0,40}/)[^/]{16,}.*|;.*"
)
URL_AS_TITLE = re.compile(r"://|[?&#]\w{1,40}=|\.\w{1,20}(?::\d{1,5})?/")


def stores(machine: Machine) -> list[Path]:
    firefoxes = [machine.home / ".mozilla/firefox", machine.home / "snap/firefox/common/.mozilla/firefox"]
    firefoxes += machine.app_folders("Firefox/Profiles", "mozilla/firefox")
    chromiums = [*machine.app_folders(*CHROMIUMS), machine.home / "snap/chromium/common/chromium"]
    found = [file for folder in chromiums for file in folder.glob("*/History")]
    return sorted({*found, *(file for folder in firefoxes for file in folder.glob("*/places.sqlite"))})


def visits(store: Path) -> Iterator[Finding]:
    if not store.is_file():
        raise SourceError("no history of Chromium or Firefox was found")
    query, epoch = FORMATS[store.name]
    now = (datetime.now(UTC) - epoch) // timedelta(microseconds=1)
    try:
        # A running browser keeps its lock, so there is no use in waiting.
        with closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", uri=True, timeout=0)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            rows = database.execute(query, [now, MAX_VISITS]).fetchall()
    except sqlite3.Error as error:
        raise SourceError("the browser has it locked" if "locked" in str(error) else f"SQLite says: {error}") from error
    for time, url, title in rows:
        with suppress(TypeError, ValueError, OverflowError):
            if found := visit(str(time), epoch + timedelta(microseconds=time), url, title or ""):
                yield found


def visit(key: str, at: datetime, url: str, title: str) -> Finding | None:
    """Cleans a visit, wherever it comes from. Raises `ValueError` for an address that cannot be parsed."""
    if not (clean := without_secrets(url)):
        return None
    name = " ".join(word for word in title[:MAX_URL].split() if not URL_AS_TITLE.search(word))
    return Finding(f"{key} {clean}", "", at, name or urlsplit(clean).netloc, clean)


def without_secrets(url: str) -> str:
    """Returns an address without whatever may be secret, or nothing if it is no web page."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        return ""
    query = urlencode([(name, value) for name, value in parse_qsl(parts.query) if name in HARMLESS_PARAMETERS])
    path = SECRET_IN_PATH.sub(lambda match: f"{match[1]}{MASK}" if match[1] else "", parts.path)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, query, ""))[:MAX_URL]
