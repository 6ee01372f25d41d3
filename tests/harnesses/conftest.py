import fcntl
import socket
import struct
from dataclasses import replace

import pytest

from tests.harnesses.drivers import HARNESSES
from tests.harnesses.mock.server import MockModel

SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def pytest_addoption(parser):
    parser.addoption("--harness", action="append", default=[], metavar="NAME@VERSION", help="an installed harness")


def pytest_generate_tests(metafunc):
    if "harness" in metafunc.fixturenames:
        metafunc.parametrize("harness", metafunc.config.getoption("harness"), indirect=True)


@pytest.fixture(scope="session")
def loopback_only():
    """Refuses to run a harness that could reach a network. A new namespace starts with even loopback down."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("A harness could reach the network from here. Run these tests with `make harnesses`.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


@pytest.fixture
def mock_model(loopback_only):
    with MockModel() as model:
        yield model


@pytest.fixture
def harness(request, machine, mock_model):
    name, version = request.param.split("@")
    driver = HARNESSES[name]
    return driver(machine, mock_model, replace(driver.package, version=version))
