import getpass
import os
import subprocess
import tempfile

import asyncssh
import pytest

from ops.sync import stores
from tests.remote_servers import ssh_server


def round_trip(address):
    with stores.connect(address, known=False) as store:
        store.put("a/1", b"old")
        store.put("a/1", b"new")
        return store.get("a/1")


def test_an_alias_in_the_ssh_config_gives_the_host_port_user_and_key(user, sshd):
    sshd.admit(user)
    (user.home / ".ssh/id_ed25519").rename(user.home / ".ssh/nas")
    subprocess.run(["ssh-keygen", "-H", "-f", user.home / ".ssh/known_hosts"], check=True, capture_output=True)
    user.write(
        ".ssh/config",
        f"Host NAS\n HostName 127.0.0.1\n Port {sshd.port}\n User {getpass.getuser()}\n IdentityFile ~/.ssh/nas\n"
        "Host *\n UseKeychain yes\n IdentitiesOnly yes\n IdentityFile ~/.ssh/gone\n",
    )
    assert round_trip("sftp://NAS/~/ark") == b"new"


def test_a_key_with_a_passphrase_is_used_through_the_agent(user, sshd):
    sshd.admit(user)
    key = user.home / ".ssh/id_ed25519"
    key.chmod(0o600)
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        os.environ["SSH_AUTH_SOCK"] = f"{folder}/agent"
        with subprocess.Popen(["ssh-agent", "-D", "-a", f"{folder}/agent"], stdout=subprocess.PIPE) as agent:
            try:
                agent.stdout.readline()
                subprocess.run(["ssh-add", "-q", key], check=True)
                subprocess.run(["ssh-keygen", "-q", "-p", "-a", "1", "-N", "a secret", "-f", key], check=True)
                user.write(".ssh/config", "IdentityFile ~/.ssh/id_ed25519\n")
                assert round_trip(sshd.address(user.home / "remote")) == b"new"
            finally:
                agent.terminate()


@pytest.mark.parametrize("fault", ["unknown", "changed", "unchecked"])
def test_a_host_key_that_is_not_known_is_refused(user, sshd, fault):
    sshd.admit(user)
    (user.home / ".ssh/known_hosts").unlink()
    if fault == "changed":
        user.write(".ssh/known_hosts", f"[127.0.0.1]:{sshd.port} ".encode() + sshd.user_key.export_public_key())
    if fault == "unchecked":
        user.write(".ssh/config", "UserKnownHostsFile none\nStrictHostKeyChecking no\n")
    with pytest.raises(stores.RemoteError, match=f"host key is unknown, or has changed.*ssh -p {sshd.port}"):
        round_trip(sshd.address(user.home / "remote"))
    assert not (user.home / "remote").exists()


def test_a_key_that_the_server_does_not_accept_is_reported(user, sshd):
    sshd.admit(user)
    user.write(".ssh/id_ed25519", asyncssh.generate_private_key("ssh-ed25519").export_private_key())
    with pytest.raises(stores.RemoteError, match=r"accepts none of your keys.*ssh-add"):
        round_trip(sshd.address(user.home / "remote"))


def test_a_server_that_is_not_there_is_reported(user, unused_port):
    with pytest.raises(stores.RemoteError, match="does not answer"):
        round_trip(f"sftp://127.0.0.1:{unused_port}/ark")


def test_a_server_without_opensshs_extensions_is_enough(user, tmp_path):
    with ssh_server(tmp_path / "sshd", "internal-sftp -P posix-rename,fsync") as server:
        server.admit(user)
        assert round_trip(server.address(tmp_path / "remote")) == b"new"
    assert [path.name for path in (tmp_path / "remote/a").iterdir()] == ["1"]


def test_a_write_that_is_refused_leaves_nothing(user, tmp_path):
    with ssh_server(tmp_path / "sshd", "internal-sftp -P write") as server:
        server.admit(user)
        with pytest.raises(stores.RemoteError, match="cannot be written: permission is denied"):
            round_trip(server.address(tmp_path / "remote"))
    assert list((tmp_path / "remote/a").iterdir()) == []
