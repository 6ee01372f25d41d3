"""Prints how many SQL statements each page takes, as JSON: `python -m tests.bench.counting PATH…`.

It is a process of its own because only the server loads the web settings.
"""

import json
import os
import sys

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "archive_project.web_settings"
django.setup()

from django.db.backends.signals import connection_created  # noqa: E402
from django.test import Client  # noqa: E402

statements = []


def trace(connection, **_):
    # Those that start with a comment are FTS5's own.
    connection.connection.set_trace_callback(lambda sql: sql.startswith("--") or statements.append(sql))


def count(path):
    for _ in ("to fill the caches", "to count"):
        statements.clear()
        assert Client(headers={"host": "localhost"}).get(path).status_code == 200, path
    return len(statements)


connection_created.connect(trace)
print(json.dumps({path: count(path) for path in sys.argv[1:]}))
