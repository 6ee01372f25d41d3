"""Reads rows by their keys. The SQL is spelled out, because the ORM takes longer to write it than SQLite to run it."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

import orjson
from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models.base import ModelState

from conversations.models import Call, Event, Thread, addresses
from conversations.models.fields import PackedTextField, unpack

Row = TypeVar("Row", Call, Event, Thread)
Converter = Callable[[Any], object]

CONVERTERS: dict[type, Converter] = {
    models.BooleanField: bool,
    models.DateTimeField: datetime.fromisoformat,
    models.JSONField: orjson.loads,
    PackedTextField: unpack,
}
# As expressions, these columns are spared the driver's own, slower converters.
COLUMNS: dict[type, str] = {models.BooleanField: "+{}", models.DateTimeField: "{} || 'Z'"}
ANSWERED = "SELECT event_id FROM conversations_call WHERE result_id IN (SELECT value FROM json_each(?))"
DEGRADED = "SELECT degrades FROM conversations_problem WHERE degrades != '' ORDER BY degrades"
DIGESTS = """
    SELECT id, digest FROM conversations_passage
    WHERE digest IN (SELECT value FROM json_each(?)) OR id IN (SELECT value FROM json_each(?))"""
DIGESTS_IN_THREADS = f"""
    SELECT passage.id, digest FROM json_each(?) CROSS JOIN conversations_passage AS passage
    ON passage.id >= value << {addresses.THREAD_SHIFT} AND passage.id < value + 1 << {addresses.THREAD_SHIFT}"""


def events(keys: Iterable[int]) -> dict[int, Event]:
    return _by_key(Event, keys)


def threads(keys: Iterable[int]) -> dict[int, Thread]:
    return _by_key(Thread, keys)


def calls(events: list[int]) -> list[Call]:
    """Returns the calls that some events are, or are the results of."""
    answered = connection.connection.execute(ANSWERED, [str(events)]).fetchall()
    return list(_by_key(Call, [*events, *(key for (key,) in answered)]).values())


def _by_key(model: type[Row], keys: Iterable[int]) -> dict[int, Row]:
    query, names, converters = _reader(model)
    found = {}
    for row in connection.connection.execute(query, [str(sorted(set(keys)))]).fetchall():
        values = dict(zip(names, row, strict=True))
        for name, convert in converters:
            if values[name] is not None:
                values[name] = convert(values[name])
        found[row[0]] = _instance(model, values)
    return found


def _instance(model: type[Row], values: dict[str, Any]) -> Row:
    """Makes a row as unpickling does. A model's constructor takes longer than reading the row."""
    row = model.__new__(model)
    row.__dict__ = values
    row._state = ModelState()
    row._state.adding = False
    row._state.db = DEFAULT_DB_ALIAS
    return row


@cache
def _reader(model: type[Row]) -> tuple[str, list[str], list[tuple[str, Converter]]]:
    """Returns a model's query, the names of its columns, and the converters of those that need one."""
    fields = model._meta.concrete_fields
    columns = ", ".join(COLUMNS.get(type(field), "{}").format(f'row."{field.column}"') for field in fields)
    rows = f"{model._meta.db_table} AS row ON row.{model._meta.pk.column} = wanted.value"
    query = f"SELECT {columns} FROM json_each(?) AS wanted CROSS JOIN {rows}"
    converters = [(field.attname, CONVERTERS[type(field)]) for field in fields if type(field) in CONVERTERS]
    return query, [field.attname for field in fields], converters


def degraded_sources() -> list[str]:
    """Returns the sources whose results may be incomplete."""
    return [source for (source,) in connection.connection.execute(DEGRADED)]


def digests(shortlist: list[int], passages: list[int]) -> dict[int, int]:
    """Returns digests by address: of every passage whose digest is on a shortlist, and of some more passages."""
    return dict(connection.connection.execute(DIGESTS, [str(shortlist), str(passages)]).fetchall())


def digests_in(threads: list[int]) -> dict[int, int]:
    """Returns the digests of some threads' passages, by address."""
    return dict(connection.connection.execute(DIGESTS_IN_THREADS, [str(threads)]).fetchall())
