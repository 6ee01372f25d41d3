"""Database rows and JSON documents, through a provider written for the purpose."""

import json

import pytest

from conversations.provider import Bundle, Document, Event, Parser, Provider, Rows, Session, moment
from tests.machine import Machine


class NotesParser(Parser):
    def feed(self, record):
        yield Event("user", record.data.get("text", ""))


class Notes(Provider):
    name = "notes"
    parser = NotesParser

    def claim(self, path):
        return Bundle(path.parent, [path])

    def sessions(self, bundle):
        (path,) = bundle.files
        value = json.loads(path.read_text())
        if path.suffix == ".db":
            yield Session("n1", [Rows("rows", bundle.root, path, value.items)])
        else:
            yield Session("n1", [Document("chat", bundle.root, path, value, "messages", "id")], snapshot=True)

    def time_of(self, data):
        return moment(data.get("updated"))


@pytest.fixture(autouse=True)
def notes_provider(machine, monkeypatch):
    monkeypatch.setattr("conversations.plugins.registry.targets", lambda: [f"{__name__}:Notes"])


def document(updated, *texts):
    return {"updated": updated, "messages": [{"id": text[0], "text": text} for text in texts], "last": True}


def take(machine, name, value):
    machine.ingest(machine.write(name, json.dumps(value)))


def test_a_streaming_row_keeps_its_number_and_leaves_no_duplicate(machine):
    take(machine, "a.db", {"m1": {"text": "Hel", "status": "running", "at": 5}})
    (first,) = machine.events("n1")
    take(machine, "a.db", {"m0": {"text": "new"}, "m1": {"text": "Hello", "status": "done", "at": 6}})
    assert machine.events("n1")[0] == first | {"text": "Hello"}
    assert machine.json("export", "n1", "--format", "original", "--to", machine.home / "out")["revisions"] == 1


def test_a_changed_or_deleted_row_is_kept_as_an_earlier_revision(machine):
    take(machine, "a.db", {"m1": {"text": "yes"}, "m2": {"text": "stay"}, "m3": {"text": "undone"}})
    take(machine, "a.db", {"m1": {"text": "no"}, "m2": {"text": "stay"}})
    earlier = {event["text"]: bool(event["standing"]) for event in machine.events("n1")}
    assert earlier == {"yes": True, "no": False, "stay": False, "undone": True}
    assert json.loads(machine.original("n1").splitlines()[0]) == {"key": "m1", "value": {"text": "no"}}


@pytest.mark.parametrize("step", [1, -1])
def test_exports_give_the_same_thread_in_either_order(machine, step):
    older = document(1.7e9, "apple", "gone")
    newer = document(1.8e9, "first", "apple pie", "cherry")
    for value in [older, newer][::step] * 2:
        take(machine, "export.json", value)
    assert [json.loads(machine.original("n1", "--revision", number)) for number in (1, 2)] == [older, newer]
    assert json.loads(machine.original("n1")) == newer
    assert [event["text"] for event in machine.events("n1") if not event["standing"]] == [
        "first",
        "apple pie",
        "cherry",
    ]
    assert machine.found("gone") == ["n1"]


def test_rows_that_a_merge_has_overtaken_are_not_rolled_back(machine):
    other = Machine(machine.home.with_name("other"))
    take(machine, "a.db", {"m1": {"text": "one"}})
    take(other, "a.db", {"m1": {"text": "one"}, "m2": {"text": "two"}})
    machine.run("merge", other.archive)
    machine.drop_index()
    machine.ingest(machine.home / "a.db")
    assert [(event["text"], event["standing"]) for event in machine.events("n1")] == [("one", None), ("two", None)]
