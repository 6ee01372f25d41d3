"""A sync is the same through every kind of store, and from an archive in any form."""

from contextlib import ExitStack

import pytest

from tests import encryption, remote_servers
from tests.ops.sync.fleet import PASSPHRASE, say, texts


@pytest.mark.parametrize("kind", ["s3", "sftp"])
def test_two_machines_sync_through_a_server(fleet, laptop, desktop, kind):
    with ExitStack() as servers:
        if kind == "s3":
            address = servers.enter_context(remote_servers.s3_server()).new_bucket().address
            for machine in (laptop, desktop):
                machine.env |= remote_servers.DUMMY_KEYS
        else:
            server = servers.enter_context(remote_servers.ssh_server(fleet.folder))
            address = server.address(fleet.remote)
            for machine in (laptop, desktop):
                server.admit(machine)
        say(laptop, "s1", "walrus")
        for machine in (laptop, desktop):
            machine.run("sync", address)
        assert texts(desktop, "s1") == ["walrus"]
        assert laptop.json("sync")["remotes"][0]["sent"] == 0
        assert laptop.json("sync")["remotes"][0]["requests"] <= 5


def test_compacting_and_encrypting_send_nothing_and_leave_nothing_plain(fleet, laptop, desktop):
    say(laptop, "s1", "walrus")
    say(desktop, "s2", "orca")
    fleet.sync_all(laptop, desktop, laptop)
    before = fleet.files()
    laptop.run("compact", "--idle-days", 0)
    encryption.encrypt(desktop, PASSPHRASE)
    fleet.sync_all(laptop, desktop)
    assert fleet.files() == before
    say(laptop, "s1", "walrus", "beluga")
    say(laptop, "s3", "narwhal")
    fleet.sync_all(laptop, desktop)
    assert texts(desktop, "s1") == ["walrus", "beluga"]
    assert encryption.holding(["walrus", "beluga", "narwhal"], desktop.archive) == []
    assert encryption.unencrypted(desktop.archive) == []


def test_uninstall_names_the_remote_among_the_data_that_stays(fleet, laptop):
    say(laptop, "s1", "walrus")
    fleet.sync(laptop)
    assert {"what": "remote", "path": str(fleet.remote), "exists": True} in laptop.json("uninstall")["data"]

    encryption.encrypt(laptop, PASSPHRASE)
    laptop.run("encrypt", "--no-keyring")
    del laptop.env["THREADARK_PASSPHRASE"]
    assert "remotes, whose list is encrypted" in laptop.run("uninstall").out
