"""A remote counts as a backup: it is synced unattended, shown by `status`, and drilled."""

import json
import shutil

import pytest

from ops.backups import generations
from ops.sync import stores, unattended
from tests import encryption, remote_servers
from tests.keyrings import give_keyring
from tests.machine import Machine
from tests.server import eventually, serving
from tests.transcripts import Claude

PASSPHRASE = "THREADARK_PASSPHRASE"


@pytest.fixture
def remote(machine, tmp_path):
    """A folder that the machine has synced one thread to."""
    machine.env[PASSPHRASE] = "correct horse"
    give_keyring(machine)
    Claude("s1").user("walrus tusks").save(machine)
    machine.run("sync", tmp_path / "remote")
    del machine.env[PASSPHRASE]
    return tmp_path / "remote"


@pytest.fixture
def other(tmp_path):
    with Machine(tmp_path / "other") as machine:
        machine.env[PASSPHRASE] = "correct horse"
        yield machine


def state(machine):
    (remote,) = machine.json("status")["remotes"]
    return remote["state"]


def sweep(machine):
    with machine.active():
        unattended.sync_overdue()


def test_status_counts_a_remote_as_a_backup_until_it_is_gone_or_old(machine, remote):
    text = machine.run("status").out
    assert f"Remote {remote}: ok. It was last synced within the hour." in text
    assert "no backup" not in text
    assert machine.problems() == []

    away = remote.rename(remote.with_name("away"))
    assert state(machine) == "missing"
    assert machine.problems() == [f"What was synced to {remote} is not there."]
    away.rename(remote)

    (record,) = machine.archive.glob("state/sync/*/remote.json")
    fields = json.loads(record.read_text())
    record.write_text(json.dumps(fields | {"synced_at": "2020-01-01T00:00:00.000Z"}))
    assert state(machine) == "old"
    record.write_text(json.dumps(fields | {"synced_at": "soon"}))
    assert "is damaged" in machine.problems()[0]
    record.write_text(json.dumps(fields))

    machine.run("sync", "--remove")
    assert "There is no backup" in machine.run("status").out


def test_the_server_syncs_with_the_key_in_the_keyring_and_shows_whose_threads_came(machine, remote, other):
    Claude("s2").user("narwhal").save(other)
    other.run("machines", "rename", "<b>desk")
    other.run("sync", remote)
    with serving(machine) as server:
        eventually(lambda: server.found("narwhal") == ["s2"], seconds=120)
        # The sync is recorded after its threads can be found.
        eventually(lambda: 'Synced <span class="tag">ok</span>' in server.request("/health").text)
        page = server.request("/health").text
        results = server.request("/search?machine=%3Cb%3Edesk").text
    assert "It has no backup" not in page
    assert ">on &lt;b&gt;desk</span>" in results
    assert '<option value="&lt;b&gt;desk" selected>' in results
    assert "walrus" not in results


def test_a_sweep_syncs_only_when_it_is_overdue_and_allowed(machine, remote, other):
    Claude("s2").user("narwhal").save(other)
    other.run("sync", remote)
    machine.write(".threadark/config.toml", "[sync]\nminutes = 0\n")
    sweep(machine)
    assert machine.found("narwhal") == []
    machine.write(".threadark/config.toml", "")
    sweep(machine)
    assert machine.found("narwhal") == ["s2"]
    Claude("s3").user("beluga").save(other)
    other.run("sync")
    sweep(machine)
    assert machine.found("beluga") == []


def test_status_says_that_a_sync_by_hand_could_not_connect(machine, remote, monkeypatch):
    def refuse(*_, **__):
        raise stores.RemoteError("It does not answer.", "Check the network.")

    with monkeypatch.context() as patched:
        patched.setattr("ops.sync.opening.RemoteKeys", refuse)
        machine.run("sync", expect=1)
    assert state(machine) == "failed"
    assert "It does not answer." in machine.problems()[0]
    machine.run("sync")
    assert machine.problems() == []


def test_status_says_that_there_is_no_key_until_the_remedy_is_followed(machine, remote):
    give_keyring(machine)
    sweep(machine)
    (problem,) = machine.json("status")["problems"]
    assert f"There is no key for {remote} in the system keyring" in problem["what"]
    assert f"`threadark sync {remote}`" in problem["remedy"]
    assert state(machine) == "failed"
    machine.env[PASSPHRASE] = "correct horse"
    machine.run("sync", remote)
    assert machine.problems() == []


def test_a_drill_finds_a_bad_object_and_the_nightly_round_mends_it(machine, remote):
    largest = max(remote.glob("objects/*/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-1] + bytes([largest.read_bytes()[-1] ^ 1]))
    assert "--verify" in machine.run("drill", remote, expect=1).err
    assert f"drill of {remote} failed" in machine.problems()[0]
    steps = {step["step"]: step["ok"] for step in machine.json("nightly")["results"]}
    assert steps == dict.fromkeys(["ingest", f"sync with {remote}", "verify", f"drill of {remote}", "coverage"], True)
    assert machine.problems() == []
    assert f"drill of {remote}" not in machine.run("nightly").out


def test_a_drill_notices_that_what_was_synced_has_gone(machine, remote):
    shutil.rmtree(remote / "lists")
    assert "has lost some of what was synced" in machine.run("drill", remote, expect=1).err


def test_a_drill_of_two_machines_leaves_an_encrypted_archive_no_plain_text(machine, remote, other, monkeypatch):
    Claude("s2").user("narwhal").save(other)
    other.run("sync", remote)
    encryption.encrypt(machine)
    left_plain = []
    discard = generations.discard

    def look_and_discard(folder):
        left_plain.extend(encryption.holding(["walrus", "narwhal"], folder))
        discard(folder)

    monkeypatch.setattr(generations, "discard", look_and_discard)
    report = machine.json("drill", remote)
    assert (report["threads"], report["threads_compared"]) == (2, 1)
    assert left_plain == []


def test_set_up_syncs_over_sftp_and_a_new_machine_drills_it_without_a_trace(machine, other, tmp_path):
    machine.env[PASSPHRASE] = other.env[PASSPHRASE]
    Claude("s1").user("walrus tusks").save(machine)
    remote = tmp_path / "remote"
    with remote_servers.ssh_server(tmp_path / "sshd") as sshd:
        sshd.admit(machine)
        sshd.admit(other)
        said = machine.run("setup", "--yes", "--no-service", "--no-meaning", "--sync", sshd.address(remote)).out
        before = sorted(remote.rglob("*"))
        report = other.json("drill", sshd.address(remote))
    assert "no backup" not in said
    assert (report["threads"], report["searches"]) == (1, 1)
    assert sorted(remote.rglob("*")) == before
    assert not other.archive.exists()
