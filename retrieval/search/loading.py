"""Reads rows by their keys. The SQL is spelled out, because the ORM takes longer to write it than SQLite to run it."""

from collections.abc import Callable, Iterable
from datetime import UTC
from functools import cache
from typing import Any, TypeVar

import orjson
from django.db import DEFAULT_DB_ALIAS, connection, models

from conversations.models import Event, Thread
from conversations.models.fields import PackedTextField, unpack

Row = TypeVar("Row", Event, Thread)
Converter = Callable[[Any], object]

CONVERTERS: dict[type, Converter] = {
    models.BooleanField: bool,
    models.DateTimeField: lambda time: time.replace(tzinfo=UTC),
    models.JSONField: orjson.loads,
    PackedTextField: unpack,
}
DEGRADED = "SELECT degrades FROM conversations_problem WHERE degrades != '' ORDER BY degrades"
DIGESTS = """
    SELECT id, digest FROM conversations_passage
    WHERE digest IN (SELECT value FROM json_each(?)) OR id IN (SELECT value FROM json_each(?))"""


def events(keys: Iterable[int]) -> dict[int, Event]:
    return _by_key(Event, keys)


def threads(keys: Iterable[int]) -> dict[int, Thread]:
    return _by_key(Thread, keys)


def _by_key(model: type[Row], keys: Iterable[int]) -> dict[int, Row]:
    query, names, converters = _reader(model)
    found = {}
    for row in connection.connection.execute(query, [str(list(keys))]).fetchall():
        values = list(row)
        for place, convert in converters:
            if values[place] is not None:
                values[place] = convert(values[place])
        found[row[0]] = model.from_db(DEFAULT_DB_ALIAS, names, values)
    return found


@cache
def _reader(model: type[Row]) -> tuple[str, list[str], list[tuple[int, Converter]]]:
    """Returns a model's query, its columns, and the places of those that need converting."""
    fields = model._meta.concrete_fields
    names = [field.attname for field in fields]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    query = f"SELECT {columns} FROM {model._meta.db_table} WHERE id IN (SELECT value FROM json_each(?))"
    converters = [(place, CONVERTERS[type(field)]) for place, field in enumerate(fields) if type(field) in CONVERTERS]
    return query, names, converters


def degraded_sources() -> list[str]:
    """Returns the sources whose results may be incomplete."""
    return [source for (source,) in connection.connection.execute(DEGRADED)]


def digests(shortlist: list[int], passages: list[int]) -> dict[int, int]:
    """Returns digests by address: of every passage whose digest is on a shortlist, and of some more passages."""
    return dict(connection.connection.execute(DIGESTS, [str(shortlist), str(passages)]).fetchall())
