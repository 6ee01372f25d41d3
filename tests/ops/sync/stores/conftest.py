import pytest

from tests import remote_servers


@pytest.fixture(scope="session")
def s3():
    with remote_servers.s3_server() as server:
        yield server


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    with remote_servers.ssh_server(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def user(machine):
    """A machine with dummy keys, on which the test's own code runs."""
    machine.env |= remote_servers.DUMMY_KEYS
    with machine.active():
        yield machine
