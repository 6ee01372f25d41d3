from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.db.backends.sqlite3 import base, features

from archive_project.database.driver import Connection
from conversations.keys import databases


class DatabaseFeatures(features.DatabaseFeatures):
    # Django 6.1 would write `flag = 1` where 5.2 and our own SQL write `flag`. SQLite uses a partial index only for
    # the spelling that it was made with.
    has_native_boolean_field = True


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = DatabaseFeatures

    def get_connection_params(self) -> dict[str, Any]:
        params = super().get_connection_params()
        factory = databases.factory(Path(params["database"]), Connection)
        # mode=rw: a reader must never leave an empty index behind.
        return params | {"database": f"file:{quote(params['database'])}?mode=rw", "factory": factory}

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        # The index is disposable: a power cut may cost it the last transactions, and the next ingest redoes them.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA journal_size_limit = 33554432")
        return connection
