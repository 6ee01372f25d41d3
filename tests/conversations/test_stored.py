"""The storage layer, with frames so small that a few lines fill several."""

import random
import shutil
import subprocess

import pytest

from conversations.truth import frames, lines, manifest, stored
from conversations.truth.frames import Form

LINES = [lines.encode({"n": number, "text": f"line {number} of the ledger"}) for number in range(1, 13)]
CONTENT = b"".join(LINES)
LINES_IN_A_FRAME = 3


@pytest.fixture
def packed(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "FRAME_BYTES", 200)
    monkeypatch.setattr(frames, "FRAME_BYTES", 200)
    manifest.write(tmp_path / "truth", manifest.Manifest(manifest.PACKED))
    path = tmp_path / "truth" / "log.jsonl"
    path.write_bytes(CONTENT)
    assert stored.convert(path, Form.PACKED)
    return path


def add(path, data):
    appender = stored.Appender(path, stored.size(path))
    appender.write(data)
    appender.close()


def test_any_range_reads_as_it_was_written(packed):
    add(packed, b"and one more\n")
    content = CONTENT + b"and one more\n"
    chance = random.Random(1)
    for _ in range(50):
        start, length = chance.randrange(len(content) + 5), chance.randrange(500)
        with stored.open_file(packed) as file:
            file.seek(start)
            assert file.read(length) == content[start : start + length]
    assert stored.size(packed) == len(content)


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs zstd")
def test_the_stock_zstd_reads_it(packed):
    add(packed, b"and one more\n")
    assert subprocess.check_output(["zstd", "-dc", packed]) == CONTENT + b"and one more\n"


def test_a_changed_byte_costs_at_most_one_frame_and_moves_no_line(packed):
    sound = packed.read_bytes()
    for position in range(len(sound)):
        packed.write_bytes(sound[:position] + bytes([sound[position] ^ 0x10]) + sound[position + 1 :])
        with stored.open_file(packed) as file:
            content = file.read()
            is_noticed = bool(stored.damaged_frames(file))
        in_place = [line for line in LINES if content.startswith(line, CONTENT.index(line))]
        assert len(in_place) >= len(LINES) - LINES_IN_A_FRAME, position
        assert is_noticed or content == CONTENT, position


@pytest.mark.parametrize("change", ["zeros", "removed", "inserted"])
def test_the_frames_after_a_damaged_stretch_are_found(packed, change):
    sound = packed.read_bytes()
    for start in range(0, len(sound) // 2, 7):
        stretch = {"zeros": bytes(60), "removed": b"", "inserted": bytes(90)}[change]
        packed.write_bytes(sound[:start] + stretch + sound[start + 60 :])
        assert stored.read_bytes(packed).endswith(b"".join(LINES[-LINES_IN_A_FRAME:])), start
        assert stored.size(packed) == len(CONTENT), start


def test_a_torn_append_is_cut_away_wherever_it_was_torn(packed, tmp_path):
    before = packed.read_bytes()
    add(packed, b"an append that was never committed\n")
    after = packed.read_bytes()
    for end in range(len(before), len(after) + 1):
        packed.write_bytes(after[:end])
        with stored.open_file(packed) as file:
            assert file.read().startswith(CONTENT)
            assert stored.damaged_frames(file) == []
        stored.cut(packed, len(CONTENT), tmp_path / "log.tail")
        assert packed.read_bytes() == before
    assert (tmp_path / "log.tail").read_bytes() == b"an append that was never committed\n"


def test_a_cut_within_a_frame_keeps_both_sides(packed, tmp_path):
    stored.cut(packed, len(b"".join(LINES[:4])), tmp_path / "log.tail")
    add(packed, LINES[4])
    assert stored.form_of(packed) is Form.PACKED
    assert stored.read_bytes(packed) == b"".join(LINES[:5])
    assert (tmp_path / "log.tail").read_bytes() == b"".join(LINES[4:])


def test_a_damaged_file_is_not_converted(packed):
    damaged = packed.read_bytes()[:60] + b"?" + packed.read_bytes()[61:]
    packed.write_bytes(damaged)
    with pytest.raises(stored.DamagedFramesError):
        stored.convert(packed, Form.PLAIN)
    assert packed.read_bytes() == damaged


def test_content_that_is_itself_a_packed_file_comes_back_as_it_was(packed):
    blob = packed.with_name("blob")
    stored.write_atomically(blob, packed.read_bytes())
    assert stored.read_bytes(blob) == packed.read_bytes()


def test_nothing_is_packed_where_the_manifest_does_not_allow_it(tmp_path):
    manifest.write(tmp_path / "truth", manifest.Manifest(manifest.IMAGES))
    with stored.Draft(tmp_path / "truth" / "blobs", Form.PACKED) as draft:
        draft.write(CONTENT)
        draft.publish(tmp_path / "truth" / "log.jsonl")
    assert (tmp_path / "truth" / "log.jsonl").read_bytes() == CONTENT
