import base64
import json
import random
import subprocess

import pytest

from conversations.truth import images
from tests.machine import Machine, append
from tests.transcripts import Claude


def picture(size, seed=0):
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(seed).randbytes(size)).decode()


def save_repeated(machine, image):
    transcript = Claude().user("hello").user("the fruit is tangerine-77", shot=image)
    return transcript.user("look again", shot=f"data:image/png;base64,{image}", copy=image).save(machine)


def blobs(machine):
    return list(machine.archive.glob("truth/blobs/*/*"))


def format_version(machine):
    return json.loads((machine.archive / "truth/manifest.json").read_text())["version"]


@pytest.mark.parametrize("size", [30_000, 4 << 20])
def test_a_repeated_image_is_stored_once_and_comes_back_exactly(machine, size):
    image = picture(size)
    path = save_repeated(machine, image)
    whole = path.read_bytes()
    path.write_bytes(whole[: -size // 2])  # The harness is in the middle of an image.
    machine.ingest()
    append(path, whole[-size // 2 :])
    machine.ingest()
    assert machine.original("s1") == whole
    assert [blob.stat().st_size for blob in blobs(machine)].count(len(image)) == 1
    assert next(machine.archive.glob("truth/threads/*/*/*")).stat().st_size < 5000
    assert [text for _, text in machine.said("s1")] == ["hello", "the fruit is tangerine-77", "look again"]


@pytest.mark.parametrize(
    ("template", "is_image"),
    [(b'{"url":"data:image/avif;base64,%b"}', True), (b'{"data": "%b"}', True), (b'{"signature":"%b"}', False)],
)
def test_an_image_of_any_type_is_known_by_its_place(template, is_image):
    text = b"QUJD" * 5000
    record = template % text
    assert [record[start:end] for start, end in images.spans(record)] == ([text] if is_image else [])


def test_a_record_that_was_stored_whole_is_the_same_record(machine, monkeypatch):
    path = save_repeated(machine, picture(2 << 20))  # One line is below the size of a blob, and one above.
    with monkeypatch.context() as first_format:
        first_format.setattr("conversations.truth.images.MIN_IMAGE_BYTES", 1 << 40)
        machine.ingest()
    before = machine.truth()
    machine.drop_index()
    path.touch()
    machine.ingest()
    assert machine.truth() == before
    assert format_version(machine) == 1


def test_images_last_through_backup_repair_merge_and_forget(machine, tmp_path_factory):
    backups = tmp_path_factory.mktemp("backups")
    Claude("plain").user("no picture").save(machine)
    machine.ingest()
    machine.run("backup", backups)
    path = save_repeated(machine, picture(30_000))
    whole = path.read_bytes()
    machine.ingest()
    assert format_version(machine) == 2

    blobs(machine)[0].write_text("rotten")
    machine.run("verify", expect=1)
    machine.run("verify", "--repair")  # from the harness's file
    assert machine.original("s1") == whole

    machine.run("backup", backups)
    path.unlink()
    blobs(machine)[0].unlink()
    machine.run("verify", "--repair")  # from the backup
    assert machine.original("s1") == whole

    forgetting = machine.start("forget", "--text", "--yes", stdin=subprocess.PIPE)
    forgetting.communicate(b"tangerine-77\n")
    scrubbed = whole.replace(b"tangerine-77", b"X" * 12)
    assert machine.original("s1") == scrubbed

    with Machine(tmp_path_factory.mktemp("restored")) as restored:
        machine.run("restore", backups, "--to", restored.archive)
        assert restored.original("s1") == scrubbed
        assert format_version(restored) == 2
    with Machine(tmp_path_factory.mktemp("merged")) as merged:
        merged.run("merge", machine.archive)
        assert merged.original("s1") == scrubbed
        assert format_version(merged) == 2

    machine.run("forget", "s1", "--yes")
    assert blobs(machine) == []
    machine.run("verify")


@pytest.mark.parametrize("before", [0, 1, 8000, 8182, 8183, 8184, 16_000, 16_375, 40_000])
def test_the_smallest_image_is_found_wherever_it_stands(before):
    opening = b" " * before + b'{"data":"'
    record = opening + b"A" * (images.MIN_IMAGE_BYTES - 2) + b'=="}'
    assert images.spans(record) == [(len(opening), len(opening) + images.MIN_IMAGE_BYTES)]
