"""The journal's projection into the index, whatever changes the journal and whoever reads it."""

import json
import shutil

import pytest

from conversations import access, index, journal
from conversations.models import Thread
from conversations.models.journal import JournalPassage
from conversations.models.notes import Annotations, Note
from retrieval.notes import annotations
from tests.transcripts import Claude


@pytest.fixture
def archive(machine):
    Claude("shop", cwd="/srv/shop").chat("fix the cart", "Fixed.").save(machine)
    Claude("bank", cwd="/srv/bank").chat("rotate the keys", "Done.").save(machine)
    machine.ingest()
    machine.run("note", "shop", "Ask the axolotl.")
    machine.run("note", "bank", "Ask the narwhal.")
    return machine


def texts(model):
    return sorted(model.objects.values_list("text", flat=True))


def test_a_limited_grant_sees_only_its_own_rows_and_reads_back_its_write(archive):
    with archive.active(), access.acting_as(access.Grant("ci", access.WRITER, ("/srv/shop",))), index.reading():
        annotations.write(Thread.objects.get(), "Ask the wombat.")
        assert texts(Note) == ["Ask the axolotl.", "Ask the wombat."]
        assert texts(JournalPassage) == ["Ask the axolotl.", "Ask the wombat."]
        assert Annotations.objects.count() == 1


def test_a_writer_sees_what_another_process_wrote_before_its_turn(archive):
    with archive.active(), index.reading():
        assert Note.objects.count() == 2
        archive.start("note", "bank", "Ask the wombat.").communicate()
        assert Note.objects.count() == 2
        with journal.writing():
            assert Note.objects.count() == 3


def test_a_write_leaves_the_rows_of_other_subjects_alone(archive):
    with archive.active(), index.reading():
        axolotl = JournalPassage.objects.get(text="Ask the axolotl.")
        JournalPassage.objects.filter(pk=axolotl.pk).update(project="marked")
    archive.run("note", "bank", "Ask the wombat.")
    with archive.active(), index.reading():
        assert JournalPassage.objects.get(text="Ask the axolotl.").project == "marked"


def test_the_index_follows_a_journal_that_is_put_back(archive, tmp_path):
    folder = archive.archive / "truth/journal"
    shutil.copytree(folder, tmp_path / "earlier")
    archive.run("note", "shop", "Ask the wombat.")
    shutil.copytree(tmp_path / "earlier", folder, dirs_exist_ok=True)
    assert archive.found("wombat") == []
    assert archive.found("axolotl") == ["shop"]


def test_a_note_is_still_found_when_its_thread_is_projected_again(archive):
    Claude("shop", cwd="/srv/shop").chat("start over", "Started.").save(archive)
    archive.ingest()
    assert archive.found("axolotl") == ["shop"]


def test_an_entry_of_the_wrong_shape_costs_nothing(archive):
    kinds = ("note", "memory", "link", "conflict", "resolution", "activity", "stream", "commitment")
    names = [
        "thread",
        "record",
        "target",
        "title",
        "text",
        "body",
        "tags",
        "attachments",
        "files",
        "version",
        "episodes",
        "project",
        "start",
        "state",
    ]
    with archive.active():
        for kind in kinds:
            for value in (None, 7, 2**63, "x", [[]], [{}], {"a": 1}):
                journal.append(kind, dict.fromkeys(names, value))
    assert archive.found("axolotl") == ["shop"]


def test_forgotten_text_leaves_the_bytes_of_the_index(archive):
    archive.run("forget", "--written", archive.json("note", "shop")["notes"][0]["id"], "--yes")
    stored = b"".join(file.read_bytes() for file in archive.archive.glob("index.db*"))
    assert b"narwhal" in stored
    assert b"axolotl" not in stored


def test_writers_that_start_together_on_no_archive_lose_nothing(machine):
    titles = ["first", "second", "third"]
    writers = [machine.start("memory", "add", "rule", title, "--project", "/srv/shop") for title in titles]
    assert [writer.communicate()[1] for writer in writers] == [b""] * 3
    listed = json.dumps(machine.json("memory", "search"))
    assert [title for title in titles if title in listed] == titles
