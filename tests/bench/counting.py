"""Requests each page that is named on standard input, and prints its text and what it cost as a line of JSON.

It is a process of its own because only the server loads the web settings. With `--storing`, it treats the smallest
archive as a large one. With `--fresh`, it uses nothing that was worked out before.
"""

import json
import os
import re
import sys

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "archive_project.web_settings"
django.setup()

from django.db import connection  # noqa: E402
from django.db.backends.signals import connection_created  # noqa: E402
from django.test import Client  # noqa: E402

from conversations import access  # noqa: E402
from conversations.index import keeping, shelves  # noqa: E402
from ops.health import surveys  # noqa: E402

STEPS_AT_ONCE = 10
FORM_TOKEN = re.compile(r'(?<=")[\w-]{22,}(?=")')
cost = {}


def count_statement(sql):
    if not sql.startswith("--"):  # Those that start with a comment are FTS5's own.
        cost["statements"] += 1


def count_steps():
    cost["steps"] += STEPS_AT_ONCE


def count_call(frame, event, argument):
    if event == "call":
        cost["calls"] += 1


def trace(connection, **_):
    connection.connection.set_trace_callback(count_statement)
    connection.connection.set_progress_handler(count_steps, STEPS_AT_ONCE)


def visit(path, projects, count_calls, restart):
    if restart or "--fresh" in sys.argv:
        keeping.free_memory()
    cost.update(statements=0, steps=0, calls=0)
    sys.setprofile(count_call if count_calls else None)
    with access.acting_as(access.Grant("test", access.READER, tuple(projects)) if projects else access.current()):
        response = client.get(path)
    sys.setprofile(None)
    connection.close()  # as the server does
    assert response.status_code == 200, path
    return cost | {"text": FORM_TOKEN.sub("", response.text)}


if "--storing" in sys.argv:
    shelves.MIN_INDEX_BYTES = shelves.WORTH_WRITING_SECONDS = surveys.MANY_FILES = 0
    keeping.THREADS_IN_BLOCK = keeping.THREADS_IN_QUICK_BLOCK = 2
if "--fresh" in sys.argv:
    shelves.fetch = lambda versions, shape: {}
connection_created.connect(trace)
client = Client(headers={"host": "localhost"})
for line in sys.stdin:
    print(json.dumps(visit(**json.loads(line))), flush=True)
