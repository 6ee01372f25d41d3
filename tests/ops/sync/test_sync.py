import base64
import random
import shutil
import socket

import pytest

from ops.sync import uploading
from ops.sync.objects import PIECE_BYTES, Piece
from tests.ops.sync.fleet import say, sessions, texts
from tests.transcripts import Claude


def noise(size, seed=1):
    return base64.b64encode(random.Random(seed).randbytes(size)).decode().replace("+", " ")


def test_a_new_machine_gets_everything_and_continues_the_session(fleet, laptop, desktop):
    image = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(20_000)).decode()
    block = {"type": "image", "source": {"type": "base64", "data": image}}
    transcript = Claude("s1", cwd=str(fleet.folder)).chat("walrus", "orca").user([block])
    source = transcript.save(laptop)
    laptop.ingest()
    laptop.run("note", "s1", "narwhal")
    laptop.run("memory", "add", "decision", "Use belugas", "--project", fleet.folder)
    laptop.run("projects", "rename", fleet.folder, "aquarium")
    fleet.sync_all(laptop, desktop)
    assert desktop.original("s1") == source.read_bytes()
    assert desktop.found("narwhal") == ["s1"]
    assert "Use belugas" in desktop.run("memory", "search", "belugas", "--project", fleet.folder).out
    assert "aquarium" in desktop.run("projects").out
    desktop.run("resume", "s1", "--restore")
    assert (desktop.home / transcript.path).read_bytes() == source.read_bytes()
    transcript.reply("manatee").save(desktop)
    fleet.sync_all(desktop, laptop)
    assert laptop.original("s1") == bytes(transcript)
    laptop.drop_index()  # Its own file is then compared whole. It lags behind, which is no rewrite.
    laptop.ingest()
    assert laptop.original("s1") == bytes(transcript)
    assert fleet.sync(laptop)["sent"] == 0
    desktop.run("verify")


def test_the_remote_reveals_no_word_and_no_name(fleet, laptop):
    say(laptop, "session-walrus", "narwhal", cwd="/srv/beluga")
    laptop.ingest()
    laptop.run("note", "session-walrus", "manatee", "--title", "dugong")
    fleet.sync(laptop)
    words = ["walrus", "narwhal", "beluga", "manatee", "dugong", "claude", laptop.thread("session-walrus")["thread_id"]]
    assert all(map(fleet.holding, words))
    words += [fleet.key().recipient, socket.gethostname().ljust(8, '"')]
    for path, data in fleet.files().items():
        assert data.startswith(b"age-encryption.org/v1\n")
        assert not [word for word in words if word.encode() in data or word in str(path.relative_to(fleet.remote))]
    state = b"".join(path.read_bytes() for path in laptop.archive.glob("state/sync/**/*") if path.is_file())
    assert not [word for word in [*words[:5], "AGE-SECRET", "horse"] if word.encode() in state]


def test_what_was_merged_in_is_not_sent_back(fleet, laptop, desktop, newcomer):
    say(laptop, "s1", "walrus")
    say(desktop, "s2", "orca")
    say(newcomer, "s1", "walrus")  # The same session, captured a second time.
    laptop.ingest()
    laptop.run("note", "s1", "narwhal")
    fleet.sync_all(laptop, desktop, newcomer, laptop)
    say(laptop, "s1", "walrus", "beluga")
    fleet.sync_all(laptop, desktop, newcomer, desktop, newcomer)
    assert [len(fleet.holding(word)) for word in ("walrus", "orca", "narwhal", "beluga")] == [1, 1, 1, 1]
    assert [sessions(machine) for machine in (laptop, desktop, newcomer)] == [["s1", "s2"]] * 3
    assert texts(newcomer, "s1") == ["walrus", "beluga"]


def test_two_machines_that_continue_one_session_keep_both_ways(fleet, laptop, desktop, newcomer):
    say(laptop, "s1", "walrus", "orca")
    say(desktop, "s1", "walrus", "beluga", "narwhal")
    fleet.sync_all(laptop, desktop, laptop, newcomer)
    machines = (laptop, desktop, newcomer)
    assert len({tuple(each.original("s1", "--revision", number) for number in (1, 2)) for each in machines}) == 1
    assert b"orca" in newcomer.original("s1", "--revision", 1)


def test_a_turn_costs_kilobytes_both_ways_and_objects_do_not_pile_up(fleet, laptop, desktop, monkeypatch):
    monkeypatch.setattr("ops.sync.uploading.MAX_SMALL_PIECES", 4)
    monkeypatch.setattr("ops.sync.uploading.MIN_LIST_BYTES", 600)
    turns = [noise(200_000)]
    say(laptop, "s1", *turns)
    fleet.sync_all(laptop, desktop)
    for turn in range(10):
        turns.append(f"turn {turn}")
        say(laptop, "s1", *turns)
        sent, received = fleet.sync_all(laptop, desktop)
        assert sent["bytes_sent"] < 4000
        assert received["bytes_received"] < 4000
    assert desktop.original("s1") == laptop.original("s1")
    assert len(fleet.files()) <= 10
    before = fleet.files()
    assert [report["requests"] for report in fleet.sync_all(laptop, desktop)] == [3, 3]
    assert fleet.files() == before


def test_a_year_of_turns_leaves_few_pieces_and_sends_each_byte_a_few_times():
    pieces = ()
    sent = 0
    for _ in range(20_000):
        kept = uploading.worth_keeping(pieces, 1000)
        rest = sum(piece.size for piece in pieces[len(kept) :]) + 1000
        sent += rest
        sizes = [min(PIECE_BYTES, rest - start) for start in range(0, rest, PIECE_BYTES)]
        pieces = kept + tuple(Piece("", 0, size, "") for size in sizes)
        assert len(pieces) <= 16
    assert sent < 12 * 20_000 * 1000


def test_a_log_of_many_pieces_is_merged(fleet, laptop, desktop, monkeypatch):
    monkeypatch.setattr("ops.sync.objects.PIECE_BYTES", 700)
    monkeypatch.setattr("ops.sync.uploading.CHECKPOINT_BYTES", 1000)
    say(laptop, "s1", noise(3000), "orca", noise(3000, 2))
    say(laptop, "s2", noise(3000, 3))
    say(desktop, "s1", noise(3000))
    fleet.sync_all(laptop, desktop)
    assert [desktop.original(name) for name in ("s1", "s2")] == [laptop.original(name) for name in ("s1", "s2")]


def test_an_excluded_project_comes_once_it_is_let_in(fleet, laptop, desktop):
    say(laptop, "s1", "walrus", cwd="/srv/private")
    config = desktop.write(".threadark/config.toml", '[sources]\nexclude = ["/srv/private"]\n')
    fleet.sync(laptop)
    assert fleet.sync(desktop)["received"]["excluded"] == 1
    assert fleet.sync(desktop)["requests"] == 3
    config.unlink()
    fleet.sync(desktop)
    assert sessions(desktop) == ["s1"]


@pytest.mark.parametrize("lost", ["state/sync", "state/sync/*/ledger.json", "state/sync/*/cache"])
def test_a_machine_that_lost_its_state_overwrites_nothing_and_sends_nothing_twice(fleet, laptop, lost):
    say(laptop, "s1", "walrus")
    fleet.sync(laptop)
    before = fleet.files()
    (path,) = laptop.archive.glob(lost)
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert fleet.sync(laptop)["sent"] == 0
    assert before.items() <= fleet.files().items()


def test_a_copy_of_an_archive_overwrites_nothing(fleet, laptop, newcomer):
    say(laptop, "s1", "walrus")
    fleet.sync(laptop)
    copy = fleet.copy(laptop, "copy")
    say(laptop, "s2", "orca")
    say(copy, "s3", "beluga")
    fleet.sync_all(copy, laptop, copy, newcomer)
    assert fleet.id_of(copy) != fleet.id_of(laptop)
    assert [sessions(machine) for machine in (laptop, copy, newcomer)] == [["s1", "s2", "s3"]] * 3


def test_copies_that_wrote_before_their_folders_met_lose_nothing(fleet, laptop, newcomer):
    say(laptop, "s1", "walrus")
    fleet.sync(laptop)
    copy = fleet.copy(laptop, "copy")
    shutil.copytree(fleet.remote, fleet.folder / "before")
    say(laptop, "s2", "orca")
    fleet.sync(laptop)
    fleet.remote.rename(fleet.folder / "laptops")
    (fleet.folder / "before").rename(fleet.remote)
    say(copy, "s3", "beluga")
    fleet.sync(copy)
    shutil.copytree(fleet.folder / "laptops", fleet.remote, dirs_exist_ok=True)
    fleet.sync_all(laptop, copy, newcomer)
    assert sessions(newcomer) == ["s1", "s2", "s3"]


def test_the_remote_is_remembered_until_it_is_removed(fleet, laptop):
    assert "No remote is remembered" in laptop.run("sync", expect=2).err
    assert "you lose the remote" in laptop.run("sync", fleet.remote).out
    say(laptop, "s1", "walrus")
    assert "sent 1 log" in laptop.run("sync").out
    before = fleet.files()
    laptop.run("sync", "--remove")
    laptop.run("sync", expect=2)
    assert fleet.files() == before


def test_a_remote_that_is_away_does_not_keep_another_from_being_synced(fleet, laptop):
    fleet.sync(laptop)
    laptop.run("sync", fleet.folder / "disk")
    shutil.rmtree(fleet.folder / "disk")
    say(laptop, "s1", "walrus")
    assert "disk is not there" in laptop.run("sync", expect=1).err
    assert fleet.holding("walrus")
    assert not (fleet.folder / "disk").exists()
