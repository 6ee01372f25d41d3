"""What every kind of store must do."""

import os
import shutil
import threading
from dataclasses import dataclass

import pytest

from conversations.lib.errors import UsageError
from ops.sync import stores

LEFTOVERS = [
    "a/1 (laptop's conflicted copy 2026-01-02).age",
    "a/1.sync-conflict-20260102-030405-ABCDEFG.age",
    "a/.syncthing.2.age.tmp",
    "a/~syncthing~2.age.tmp",
    "a/2.age.1a2b3c4d.partial",
    "a/2.age.!sync",
    "a/.draft-x",
    ".stversions/a/1.age",
    ".DS_Store",
]


@dataclass
class Remote:
    address: str
    plant: object


@pytest.fixture
def remote(request, user):
    if request.param == "bucket":
        bucket = request.getfixturevalue("s3").new_bucket()
        return Remote(bucket.address, bucket.plant)
    address = str(user.home / "my remote")
    if request.param == "sftp":
        sshd = request.getfixturevalue("sshd")
        sshd.admit(user)
        address = sshd.address(address)
    return Remote(address, lambda name, data: user.write(f"my remote/{name}", data))


every_kind = pytest.mark.parametrize("remote", ["folder", "bucket", "sftp"], indirect=True)
both_folders = pytest.mark.parametrize("remote", ["folder", "sftp"], indirect=True)


def names(store, prefix=""):
    return [stored.name for stored in store.list(prefix)]


@every_kind
def test_objects_are_stored_listed_replaced_and_deleted(remote):
    big = bytes(range(256)) * 3000
    with stores.connect(remote.address, known=False) as store:
        assert store.list() == []
        store.put_many([("a/1.age", b"one"), ("a/b/2.age", big), ("ab", b"")])
        assert store.list("a/") == [stores.StoredObject("a/1.age", 3), stores.StoredObject("a/b/2.age", len(big))]
        assert names(store, "a") == ["a/1.age", "a/b/2.age", "ab"]
        assert names(store, "none/") == []
        assert store.get("ab") == b""
        store.put("ab", b"new")
        store.delete_many(["a/1.age", "never/there"])
        assert list(store.get_many(["a/1.age", "a/b/2.age", "ab"])) == [
            ("a/1.age", None),
            ("a/b/2.age", big),
            ("ab", b"new"),
        ]
        assert store.traffic.bytes_sent == len(big) + 6
        assert store.traffic.bytes_received == len(big) + 3


@every_kind
def test_what_other_programs_leave_is_not_listed(remote):
    for name in ["a/1.age", *LEFTOVERS]:
        remote.plant(name, b"x")
    with stores.connect(remote.address, known=True) as store:
        assert names(store) == ["a/1.age"]


@every_kind
def test_a_known_remote_is_never_taken_for_an_empty_one(remote):
    with pytest.raises(stores.RemoteError, match=r"is not there.*sync --remove"):
        stores.connect(remote.address, known=True).__enter__()


@every_kind
def test_a_name_cannot_lead_out_of_the_remote_and_a_size_is_limited(remote, monkeypatch):
    remote.plant("big", b"12345")
    monkeypatch.setattr(stores.base, "MAX_OBJECT_BYTES", 4)
    with stores.connect(remote.address, known=True) as store:
        for name in ("../outside", "/outside", "a//b", ""):
            with pytest.raises(stores.RemoteError, match="cannot be the name"):
                store.put(name, b"")
        with pytest.raises(stores.RemoteError, match="at most 4"):
            store.get("big")
        with pytest.raises(stores.RemoteError, match="at most 4"):
            store.put("other", b"12345")


@both_folders
def test_nothing_is_written_to_the_mount_point_of_a_disk_that_has_gone(remote, user):
    remote.plant("key", b"x")
    folder = user.home / "my remote"
    with stores.connect(remote.address, known=True) as store:
        shutil.rmtree(folder)
        remote.plant(".DS_Store", b"")
        with pytest.raises(stores.RemoteError, match="Mount its disk"):
            store.put("a/1", b"x")
    assert [path.name for path in folder.iterdir()] == [".DS_Store"]


@both_folders
def test_a_new_remote_needs_its_parent_folder(remote):
    with pytest.raises(stores.RemoteError, match="There is no folder"):
        stores.connect(f"{remote.address}/on/a/disk", known=False).__enter__()


@both_folders
def test_a_write_clears_the_drafts_of_uploads_that_were_killed_long_ago(remote):
    old = remote.plant("a/.draft-old", b"x")
    os.utime(old, (0, 0))
    fresh = remote.plant("a/.draft-fresh", b"x")
    with stores.connect(remote.address, known=True) as store:
        store.list()
        assert old.exists()
        store.put("b", b"")
    assert not old.exists()
    assert fresh.exists()


def test_a_full_disk_is_the_remotes_fault_and_leaves_no_object(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    with stores.connect(str(tmp_path), known=False) as store:
        monkeypatch.setattr("conversations.truth.disk.write_all", refuse)
        with pytest.raises(stores.RemoteError, match=r"No space left.*Free some space"):
            store.put("a", b"x")
    assert list(tmp_path.iterdir()) == []


def test_requests_overlap(tmp_path, monkeypatch):
    with stores.connect(str(tmp_path), known=False) as store:
        together = threading.Barrier(store.at_once, timeout=30)
        monkeypatch.setattr(store, "_put", lambda *_: together.wait())
        store.put_many((f"o{number}", b"") for number in range(3 * store.at_once))
        assert store.traffic.requests == 3 * store.at_once


@pytest.mark.parametrize(
    ("typed", "remembered"),
    [
        ("/mnt/disk/ark/", "/mnt/disk/ark"),
        ("/mnt/a:b/../ark", "/mnt/ark"),
        ("S3://bucket/", "s3://bucket"),
        ("s3://b//x y/?region=r&endpoint=https://h:9/", "s3://b/x%20y?endpoint=https://h:9&region=r"),
        ("sftp://me@NAS:22/~/ark/", "sftp://me@NAS:22/~/ark"),
        ("sftp://[::1]/srv/a#b", "sftp://[::1]/srv/a%23b"),
    ],
)
def test_an_address_has_one_spelling(typed, remembered):
    assert stores.canonical(typed) == remembered
    assert stores.canonical(remembered) == remembered


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "nas:hunter2",
        "ftp://me:hunter2@host/ark",
        "sftp://me:hunter2@host/ark",
        "sftp://me:hunter2/x@host/ark",
        "sftp://host",
        "s3://id:hunter2@bucket",
        "s3://id:hunter2/more@bucket",
        "s3://bucket?secret=hunter2",
        "s3://bucket?endpoint=https://id:hunter2@host",
        "s3:///ark",
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(typed):
    with pytest.raises(UsageError) as refusal:
        stores.canonical(typed)
    assert "hunter2" not in str(refusal.value)
