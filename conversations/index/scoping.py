"""Makes the index look as if it held only the projects that the current grant may see.

SQLite looks for a name in the temporary schema first, so a view there stands in for its table in every query, of the
ORM or raw. No caller has anything to remember, and a table without a rule here appears empty. The tables that are
projected from the journal state their rules themselves, as `visible_if`.
"""

import json

from django.apps import apps
from django.db import connection

from conversations import access
from conversations.models import addresses
from conversations.models.journal import JournalRow

# The signs keep the planner from using these conditions to choose an index.
RULES = {
    "thread": "+id IN temp.visible",
    "event": "+thread_id IN temp.visible",
    "repeat": "+thread_id IN temp.visible",
    "usage": "+thread_id IN temp.visible",
    "spend": "+thread_id IN temp.visible",
    "call": f"event_id >> {addresses.POSITION_BITS} IN temp.visible",
    "touch": f"event_id >> {addresses.POSITION_BITS} IN temp.visible",
    "passage": f"id >> {addresses.THREAD_SHIFT} IN temp.visible",
    "clue": "may_see(project)",
    "log": "+id IN (SELECT log_id FROM temp.conversations_thread)",
    "word": "TRUE",  # A word is never shown or used until a visible passage is found to hold it.
}
CHOOSE = """
    INSERT INTO temp.visible
    SELECT id FROM main.conversations_thread WHERE project IN (SELECT value FROM json_each(?))"""


def apply() -> None:
    """Limits this connection to the current grant until the next call, so rows that are loaded late are covered too."""
    lift()
    if not access.current().projects:
        return
    database = connection.connection
    database.create_function("may_see", 1, access.current().may_see)
    projects = database.execute("SELECT DISTINCT project FROM conversations_thread").fetchall()
    database.execute("CREATE TEMP TABLE visible (id INTEGER PRIMARY KEY)")
    database.execute(CHOOSE, [json.dumps([project for (project,) in projects if access.may_see(project)])])
    for model in apps.get_app_config("conversations").get_models():
        table = model._meta.db_table
        rule = model.visible_if if issubclass(model, JournalRow) else RULES.get(str(model._meta.model_name), "FALSE")
        database.execute(f"CREATE TEMP VIEW {table} AS SELECT * FROM main.{table} WHERE {rule}")


def lift() -> None:
    """Shows the whole index again. Nothing can be written through a view."""
    database = connection.connection
    for kind, name in database.execute("SELECT type, name FROM sqlite_temp_master").fetchall():
        database.execute(f"DROP {kind} temp.{name}")


def passage_condition() -> str:
    """Returns the scope as a condition on the full-text tables, for which no view can stand in."""
    return f"rowid >> {addresses.THREAD_SHIFT} IN temp.visible" if access.current().projects else "TRUE"
