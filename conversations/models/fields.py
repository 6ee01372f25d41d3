"""Fields and lookups that the models share."""

import json
import sqlite3
import threading
from typing import TYPE_CHECKING, Any

import zstandard
from django.db import connection, models
from django.db.models.expressions import RawSQL

from conversations.models import dictionaries

MIN_PACKED_CHARACTERS = 200
# Options for a foreign key. Projection writes and removes rows in its own order, so the database must not check them.
ROW_OF: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False}

if TYPE_CHECKING:
    TextField = models.TextField[str, str]
else:
    TextField = models.TextField


class _Codecs(threading.local):
    """zstandard's contexts are worth reusing, but not across threads."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.decompressors = {0: zstandard.ZstdDecompressor()}  # by the id of their dictionary


_codecs = _Codecs()


def pack(text: str) -> str | bytearray:
    # The driver binds a bytearray at once, but looks for an adapter for bytes.
    return text if len(text) < MIN_PACKED_CHARACTERS else bytearray(_codecs.compressor.compress(text.encode()))


def unpack(value: str | bytes, database: sqlite3.Connection | None = None) -> str:
    """`database` is the index that the value is from, unless that is the one which the models read."""
    if isinstance(value, str):
        return value
    dictionary_id = zstandard.get_frame_parameters(value).dict_id
    decompressors = _codecs.decompressors
    if dictionary_id not in decompressors:
        dictionary = dictionaries.load(database or connection.connection, dictionary_id)
        decompressors[dictionary_id] = zstandard.ZstdDecompressor(dict_data=dictionary)
    return decompressors[dictionary_id].decompress(value).decode()


class PackedTextField(TextField):
    """Text that is stored compressed when it is long. SQL cannot look inside it."""

    def from_db_value(self, value: str | bytes | None, *_: object) -> str | None:
        return None if value is None else unpack(value)  # An outer join gives nulls.

    def get_prep_value(self, value: Any) -> Any:
        return pack(value)


def among(keys: list[int] | list[str]) -> RawSQL:
    """Wraps keys for an `__in` lookup, so that there can be more of them than SQLite takes parameters."""
    return RawSQL("SELECT value FROM json_each(%s)", [json.dumps(keys)])
