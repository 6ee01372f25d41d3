import fcntl
import re

import pytest

from tests.machine import Machine
from tests.transcripts import Claude


@pytest.fixture
def archive(machine):
    Claude("a").chat("rotate the keys", "Done.").save(machine)
    Claude("b").chat("fix the cart", "Fixed.").save(machine)
    machine.ingest()
    file = machine.write("minutes.txt", "\ufeffThe narwhal approved.\r\n")
    flags = "--title", "Pangolin rollout", "--tag", "Security,q3", "--star", "--attach", file
    machine.run("note", "a", "Ask the axolotl first.", *flags)
    return machine


def assert_annotated(machine):
    for query in ("axolotl", "narwhal", "pangolin", "security", "minutes.txt", '"axolotl first"', "axolotl AND keys"):
        assert machine.found(query) == ["a"], query
    (result,) = machine.search("axolotl")["results"]
    assert (result["title"], result["tags"], result["starred"]) == ("Pangolin rollout", ["q3", "security"], True)
    assert (result["hits"][0]["kind"], result["hits"][0]["snippet"]) == ("note", "Ask the axolotl first.")
    for flags in (["--tag", "SECURITY"], ["--starred"], ["--content-type", "note"]):
        assert machine.found("", *flags) == ["a"]
    assert machine.found("xolot", "--match", "substring") == ["a"]
    (note,) = machine.json("note", "a")["notes"]
    assert note["attachments"] == [{"name": "minutes.txt", "text": "The narwhal approved.\n"}]


def test_everything_is_searchable_and_survives_reindex_backup_and_merge(archive, tmp_path):
    assert_annotated(archive)
    assert archive.found("axolotl", "--content-type", "user") == []
    archive.run("reindex")
    assert_annotated(archive)
    archive.run("backup", tmp_path / "disk")
    with Machine(tmp_path / "other") as other:
        other.run("merge", tmp_path / "disk")
        assert_annotated(other)


def test_each_can_be_taken_back(archive):
    archive.run("note", "a", "--title", "", "--untag", "q3", "--no-star")
    archive.run("note", "a", "--remove", archive.json("note", "a")["notes"][0]["id"])
    thread = archive.thread("a")
    assert (thread["title"], thread["tags"], thread["starred"]) == ("rotate the keys", ["security"], False)
    assert archive.found("axolotl narwhal pangolin") == []


def test_notes_are_read_whole_within_a_budget_and_masked(archive):
    archive.run("note", "a", "API_KEY=abcd1234efgh5678 \x1b[2J " + " ".join(f"w{number}" for number in range(900)))
    assert "2 notes (summary=notes)" in archive.run("read", "a").out
    text, start = "", 0
    while start is not None:
        answer = archive.run("read", "a", "--summary", "notes", "--max-chars", 900, "--from-char", start).out
        assert len(answer) <= 900
        start = next(iter(re.findall(r"from_char=(\d+)", answer)), None)
        text += answer.split("\n", 2)[2].split("\n[More")[0]
    assert text == archive.run("note", "a").out.split("\n\n", 1)[1]
    assert "w899" in text and "narwhal" in text and "abcd1234" not in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["x" * 20_001], "limit is 20,000"),
        (["bad \udcff byte"], "not text"),
        ([" "], "Give a text"),
        (["ok", "--title", "t" * 201], "limit is 200"),
        (["ok", "--attach", b"\x89PNG"], "not text in UTF-8"),
        (["ok", "--attach", b"a\0b"], "NUL"),
        (["ok", "--attach", b"x" * 200_001], "200,000"),
    ],
)
def test_a_bad_note_is_refused_and_stores_nothing(archive, arguments, cause):
    truth = archive.truth()
    arguments = [archive.write("file", item) if isinstance(item, bytes) else item for item in arguments]
    assert cause in archive.run("note", "b", *arguments, expect=2).err
    assert archive.truth() == truth


def test_a_note_does_not_wait_for_an_ingest(archive):
    with (archive.archive / "state/capture.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        archive.run("note", "b", "written during the wombat import")
        assert archive.found("wombat") == ["b"]


def test_forgetting_a_note_leaves_the_marks_that_were_given_with_it(archive):
    archive.run("note", "b", "--tag", "kept", "a wombat after the flags")
    archive.run("forget", "--written", archive.json("note", "b")["notes"][0]["id"], "--yes")
    assert (archive.found("wombat"), archive.thread("b")["tags"]) == ([], ["kept"])
