"""The index's file: where it is, which schema it has, and how it is started and removed."""

from functools import cache
from pathlib import Path

from django.apps import apps
from django.db import connection, transaction

from conversations.index import fulltext, revisions, totals
from conversations.keys import vault
from conversations.lib import home
from conversations.models import ADDED_EVENT_FIELDS
from conversations.truth import disk

# Raise it with any change to the models, the full-text tables, or what projection puts in them.
# rescue/old_index.py must go on reading every schema that was released.
# A field that is added to events raises it by itself.
SCHEMA_VERSION = 8 + len(ADDED_EVENT_FIELDS)
PAGE_BYTES = 16384


def path() -> Path:
    return home.folder() / "index.db"


def draft_path() -> Path:
    """Where the holder of the capture lock makes another index."""
    return path().with_name("index.new.db")


def identity() -> object:
    """Identifies the file that this thread has open. It changes when `reindex` replaces the file."""
    return getattr(connection, "index_identity", None)


def version() -> int:
    """Returns the index's schema, or 0 if it has none."""
    if not path().exists():
        return 0
    with connection.cursor() as cursor:
        return int(cursor.execute("PRAGMA user_version").fetchone()[0])


def drop_stale_connection() -> None:
    """A long-lived process must notice when `reindex` has put another file in the index's place."""
    on_disk = _identity_on_disk()
    if identity() != on_disk:
        point_at(path())
        connection.index_identity = on_disk  # type: ignore[attr-defined]


def is_replaced() -> bool:
    return identity() != _identity_on_disk()


def _identity_on_disk() -> object:
    return (path(), path().stat().st_ino) if path().exists() else None


def point_at(file: Path) -> None:
    connection.close()
    connection.settings_dict["NAME"] = str(file)


def remove(file: Path) -> None:
    # The main file goes first: SQLite then leaves the names of the other two alone when an old reader closes.
    for suffix in ("", "-wal", "-shm"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)


def start(file: Path) -> None:
    """Makes an empty index in place of whatever is there, and directs reads and writes to it."""
    point_at(file)
    with disk.writing(file):
        remove(file)
        file.touch(mode=0o600)
    with connection.cursor() as cursor:
        if not vault.sealing_key(file):  # SQLCipher keeps no note of another size, and could not open the file again.
            cursor.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        cursor.execute("PRAGMA journal_mode = WAL")
    statements = _statements_for_models()
    with transaction.atomic(), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        fulltext.create()
        totals.create()
        revisions.create()
        cursor.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


@cache
def _statements_for_models() -> list[str]:
    """Django takes longer to write these than SQLite does to run them, and one process may start many indexes."""
    with connection.schema_editor(collect_sql=True) as editor:
        for model in apps.get_app_config("conversations").get_models():
            editor.create_model(model)
    return list(editor.collected_sql)
