import pytest
from django.conf import settings
from django.db import connections

from tests.ops.sync.fleet import Fleet


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    # Each sync ingests, and looking for every other harness would be most of these tests' time.
    monkeypatch.setattr(settings, "PROVIDERS", [name for name in settings.PROVIDERS if "claude_code" in name])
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
