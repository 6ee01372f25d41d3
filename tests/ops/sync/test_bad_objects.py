import json
import shutil

import pytest
import zstandard

from ops.sync.stores.folder import FolderStore
from tests.ops.sync.fleet import say, sessions, texts
from tests.transcripts import Claude

DAMAGE = {
    "missing": lambda fleet, path: path.unlink(),
    "cut": lambda fleet, path: path.write_bytes(path.read_bytes()[:-9]),
    "altered": lambda fleet, path: path.write_bytes(path.read_bytes()[:-9] + b"123456789"),
    "swapped": lambda fleet, path: shutil.copy(fleet.holding("orca")[0], path),
    "bomb": lambda fleet, path: path.write_bytes(fleet.key().seal(zstandard.compress(bytes(70 << 20)))),
}


@pytest.fixture
def sent(fleet, laptop):
    say(laptop, "s1", "walrus", "beluga")
    say(laptop, "s2", "orca")
    laptop.ingest()
    laptop.run("note", "s2", "narwhal")
    fleet.sync(laptop)


@pytest.mark.parametrize(
    ("word", "damage"), [*(("walrus", damage) for damage in DAMAGE), ("narwhal", "cut"), ("threadark-sync", "altered")]
)
def test_a_bad_object_is_reported_skipped_and_sent_again(fleet, laptop, desktop, sent, word, damage):
    (path,) = fleet.holding(word)
    DAMAGE[damage](fleet, path)
    run = desktop.run("sync", fleet.remote, expect=1)
    assert path.name in run.err
    assert "sync on the other machines" in run.err
    assert sessions(desktop) == {"walrus": ["s2"], "narwhal": ["s1", "s2"], "threadark-sync": []}[word]
    fleet.sync_all(laptop, desktop)
    assert desktop.found("walrus narwhal") in (["s1", "s2"], ["s2", "s1"])
    assert not path.exists()


def test_a_folder_that_has_half_arrived_is_picked_up_later_and_nothing_is_sent_twice(fleet, laptop, desktop, sent):
    objects = fleet.remote / "objects" / fleet.id_of(laptop)
    objects.rename(fleet.folder / "in-transit")
    fleet.sync(desktop, expect=1)
    (fleet.folder / "in-transit").rename(objects)
    assert [report["sent"] for report in fleet.sync_all(laptop, desktop)] == [0, 0]
    assert sessions(desktop) == ["s1", "s2"]
    (path,) = fleet.remote.glob(f"lists/{fleet.id_of(laptop)}*")
    path.unlink()  # Its removal has arrived before its successor.
    assert fleet.sync(desktop, expect=1)["sent"] == 0
    assert [report["sent"] for report in fleet.sync_all(laptop, desktop)] == [0, 0]


def test_any_machine_that_holds_the_log_sends_it_again(fleet, laptop, desktop, newcomer, sent):
    fleet.sync(desktop)
    fleet.holding("walrus")[0].unlink()
    fleet.sync(newcomer, expect=1)
    assert fleet.sync(desktop, expect=1)["sent"] == 1
    fleet.sync(newcomer, expect=1)
    assert texts(newcomer, "s1") == ["walrus", "beluga"]
    newcomer.run("sync", "--retire", fleet.id_of(laptop), expect=1)
    fleet.sync(newcomer, "--retire", fleet.id_of(laptop), "--force")
    fleet.sync(desktop, "--verify")


def test_what_its_sender_has_lost_everywhere_is_sent_by_a_machine_that_received_it(fleet, laptop, desktop, newcomer):
    say(laptop, "s1", "walrus")
    fleet.sync(laptop)
    (log,) = laptop.archive.glob("truth/threads/*/*/*.jsonl")
    shorter = log.read_bytes()
    source = say(laptop, "s1", "walrus", "beluga")
    fleet.sync_all(laptop, desktop)
    source.unlink()
    fleet.holding("beluga")[0].unlink()
    log.write_bytes(shorter)
    laptop.drop_index()
    laptop.run("verify", "--repair", expect=None)
    fleet.sync(laptop, "--verify")
    assert fleet.holding("beluga") == []
    fleet.sync_all(desktop, laptop, newcomer)
    assert texts(laptop, "s1") == texts(newcomer, "s1") == ["walrus", "beluga"]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_bad_blob_of_a_log_that_is_forgotten_here_does_not_fail_every_sync(fleet, laptop, newcomer, is_shared):
    image = "iVBORw0KGgoA" * 1500
    block = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": image}}
    for session in ["s1", "s2"] if is_shared else ["s1"]:
        Claude(session).user([{"type": "text", "text": "walrus"}, block]).save(laptop)
    fleet.sync(laptop)
    laptop.run("forget", "s1", "--here", "--yes")
    fleet.holding(image)[0].unlink()
    fleet.sync(laptop, "--verify")
    fleet.sync(newcomer)
    assert sessions(newcomer) == (["s1", "s2"] if is_shared else [])


def test_verify_finds_and_mends_what_no_machine_has_missed(fleet, laptop, desktop, sent):
    for path in fleet.remote.glob("objects/*/*"):
        DAMAGE["altered"](fleet, path)
    assert fleet.sync(laptop, "--verify")["sent"] == 2
    fleet.sync(desktop)
    assert desktop.found("narwhal") == ["s2"]


def test_an_object_that_is_replaced_during_a_sync_is_no_failure(fleet, laptop, desktop, sent, monkeypatch):
    (path,) = fleet.remote.glob("lists/*")
    stale = path.with_name(path.name.replace("0000000001", "0000000000"))
    real_get = FolderStore._get

    def get(store, name):
        if name.endswith(stale.name):
            stale.rename(path)
        return real_get(store, name)

    path.rename(stale)
    monkeypatch.setattr(FolderStore, "_get", get)
    fleet.sync(desktop)
    assert sessions(desktop) == ["s1", "s2"]


@pytest.mark.parametrize("harm", ["cut", "damaged", "cut, and the cut unnoticed", "repaired with a loss"])
def test_a_harmed_log_never_replaces_the_remotes_copy(fleet, laptop, newcomer, harm):
    say(laptop, "s1", "walrus")
    fleet.sync(laptop)
    (log,) = laptop.archive.glob("truth/threads/*/*/*")
    first = log.read_bytes()
    source = say(laptop, "s1", "walrus", "beluga")
    fleet.sync(laptop)
    original = source.read_bytes()
    source.unlink()
    log.write_bytes(first if harm.startswith("cut") else log.read_bytes().replace(b"beluga", b"######"))
    if harm in ("cut", "damaged"):
        assert "verify --repair" in laptop.run("sync", expect=1).err
        assert "restored from remote:" in laptop.run("verify", "--repair").out
        assert laptop.original("s1") == original
        assert fleet.sync(laptop)["sent"] == 0
    else:
        laptop.drop_index()
        (laptop.archive / "state/log-lengths.jsonl").unlink()
        passphrase = laptop.env.pop("THREADARK_PASSPHRASE")  # So the repair cannot use the remote.
        laptop.run("verify", "--repair", expect=None)
        laptop.env["THREADARK_PASSPHRASE"] = passphrase
        fleet.sync(laptop)
        assert texts(laptop, "s1") == ["walrus", "beluga"]
    fleet.sync(newcomer)
    assert newcomer.run("export", "s1", "--format", "original", expect=None).raw == original


def rewrite_list(fleet, change):
    ((path, text),) = [item for item in fleet.decrypted().items() if item[0].parent.name == "lists"]
    path.write_bytes(fleet.key().seal(zstandard.compress(change(text))))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"threads/claude-code", b"threads/../../../.."),
        lambda text: text.replace(b".jsonl ", b".jsonl ../../keys/"),
        lambda text: text + b"blobs/00/" + b"0" * 64 + b" " + b"0" * 32 + b":9:99999999:" + b"0" * 64 + b"\n",
        lambda text: b"[" * 100_000,
    ],
)
def test_a_list_that_names_the_impossible_is_refused(fleet, desktop, sent, change):
    rewrite_list(fleet, change)
    assert "cut short or altered" in desktop.run("sync", fleet.remote, expect=1).err
    assert sessions(desktop) == []


def test_a_newer_format_is_refused(fleet, desktop, sent):
    rewrite_list(fleet, lambda text: json.dumps({"version": 2}).encode())
    before = fleet.files()
    assert "Upgrade Threadark" in desktop.run("sync", fleet.remote, expect=1).err
    assert fleet.files() == before
