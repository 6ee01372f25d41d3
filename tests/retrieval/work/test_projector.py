import pytest

from conversations.journal import JournalEntry
from retrieval.work.projector import PROJECTOR

AT = "2026-03-02T09:00:00.000Z"


def rows(kind, body):
    return list(PROJECTOR.rows_of("id", [JournalEntry("id", AT, kind, None, body)]))


@pytest.mark.parametrize("kind", PROJECTOR.kinds)
@pytest.mark.parametrize("odd", [None, 7, "soon", [[]], {}])
def test_a_body_of_the_wrong_shape_still_makes_a_row(kind, odd):
    names = ["project", "end", "text", "files", "urls", "episodes", "title", "archived", "due", "state", "commitment"]
    (row,) = rows(kind, dict.fromkeys(names, odd) | {"start": AT})
    assert isinstance(row.project, str)


def test_an_activity_with_no_time_makes_no_row():
    assert rows("activity", {"text": "Parser is merged."}) == []
