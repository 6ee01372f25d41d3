from datetime import UTC, datetime

import pytest

from retrieval.work.activity import Activity, episodes_of
from retrieval.work.grouping import streams_of
from retrieval.work.titles import title_of

START = datetime(2026, 3, 2, tzinfo=UTC)


def conversation(prompt, branch="main", changed=""):
    return Activity("conversation", "/srv/shop", START, START, prompt, branch, prompt, changed=frozenset(changed))


@pytest.mark.parametrize(
    ("conversations", "title"),
    [
        ([conversation("Implement the following plan:\n\n# Plan: Credit notes\n\n## Context")], "Credit notes"),
        ([conversation("ok, can you fix https://github.com/acme/shop/issues/7 today")], "Fix issue #7 today"),
        ([conversation("can you review the changes in this branch", "tax")], "Review of tax"),
        ([conversation("[lint] tax.py:3: unused import", "tax")], "Work on tax"),
        ([conversation("Are refunds slow?"), conversation("Cache the rates", changed="ab")], "Cache the rates"),
        ([conversation("Round tax", "tax", "abc"), conversation("Dark theme", "dark", "de")], "Round tax · Dark theme"),
        (
            [conversation(f"{verb} invoices") for verb in ("Export", "Mail", "Sign", "Void")],
            "Invoices: Export invoices",
        ),
    ],
)
def test_a_stream_is_named_for_its_work(conversations, title):
    [stream] = streams_of(episodes_of(conversations, []), [])
    assert title_of(stream, {}) == title
