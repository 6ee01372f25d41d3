import pytest
from django.db import connections

from tests.ops.sync.fleet import Fleet


@pytest.fixture
def fleet(tmp_path):
    yield Fleet(tmp_path)
    connections.close_all()


@pytest.fixture
def laptop(fleet):
    return fleet.machine("laptop")


@pytest.fixture
def desktop(fleet):
    return fleet.machine("desktop")


@pytest.fixture
def newcomer(fleet):
    return fleet.machine("newcomer")
