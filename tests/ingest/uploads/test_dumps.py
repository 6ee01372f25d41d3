import io
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ingest.uploads import dumps


@pytest.fixture
def archive(machine, monkeypatch):
    machine.ingest()
    monkeypatch.setattr(dumps, "QUIET_SECONDS", -1)
    return machine


def drop(machine, name, content):
    machine.write(f".threadark/dumps/{name}", content)
    with machine.active():
        dumps.import_settled(lambda *_: None)


def put_away(machine):
    files = machine.archive.glob("dumps/*/*")
    return sorted(file.read_text() for file in files if not file.name.endswith(dumps.NOTE))


def test_uploads_of_one_name_at_one_time_are_all_kept(archive):
    texts = [f"upload {number}" for number in range(8)]
    with archive.active(), ThreadPoolExecutor(len(texts)) as pool:
        list(pool.map(lambda text: dumps.receive("notes.md", io.BytesIO(text.encode())), texts))
        assert sorted(path.read_text() for path in dumps.waiting()) == texts


def test_documents_of_one_name_are_threads_of_their_own(archive):
    for text in ("about herons", "about otters", "about otters"):
        drop(archive, "notes.md", text)
    assert len(archive.found("herons")) == 1
    assert len(archive.found("")) == 2
    assert put_away(archive) == ["about herons", "about otters", "about otters"]


@pytest.mark.parametrize("names", [("a.bin", "a.bin"), ("é" * 125, "é" * 125), ("a.md.outcome.txt", "a.md")])
def test_no_dump_is_put_away_over_another(archive, names):
    drop(archive, names[0], "first")
    drop(archive, names[1], "second")
    assert put_away(archive) == ["first", "second"]


@pytest.mark.parametrize("damage", [b"", b"Add\xff\xfe", b"\0" * 20])
def test_a_damaged_outcome_is_named(archive, damage):
    drop(archive, "notes.md", "text")
    note = archive.write(".threadark/dumps/imported/notes.md.outcome.txt", damage)
    with archive.active():
        (listed,) = dumps.listing()
    assert f"{note} is damaged" in listed.note


def test_a_dump_from_before_the_clock_went_back_has_settled(machine, monkeypatch):
    path = machine.write("export.zip", "whole")
    assert not dumps.is_settled(path)
    yesterday = time.time() - 86400
    monkeypatch.setattr(time, "time", lambda: yesterday)
    assert dumps.is_settled(path)
