"""A whole home that 85f6ca6 wrote: its index and state, notes, memory, corrections, a tombstone, a scrub and backups.

The forgotten thread's source file is still there, and no other is.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.machine import unpack
from tests.released.test_released import assert_holds

FIXTURE = Path(__file__).with_name("format-1-home")


@pytest.fixture
def upgraded(machine):
    unpack(FIXTURE / "home.tar.xz", machine.home)
    # The one thing that names the folder in which the fixture was made.
    machine.write(".threadark/state/destinations.json", json.dumps([str(machine.home / "backups")]))
    return machine


def assert_gives_the_released_answers(machine):
    for arguments, expected in json.loads((FIXTURE / "home-answers.json").read_text()):
        assert_holds(machine.json(*arguments), expected)


def test_it_opens_whole_at_the_next_ingest(upgraded):
    truth = upgraded.truth()
    upgraded.run("ingest")
    assert_gives_the_released_answers(upgraded)
    assert upgraded.truth() == truth


def test_its_backup_restores_whole(upgraded):
    shutil.rmtree(upgraded.archive)
    upgraded.run("restore", upgraded.home / "backups", "--to", upgraded.archive)
    upgraded.run("ingest")
    assert_gives_the_released_answers(upgraded)


def test_its_nightly_round_carries_on(upgraded):
    results = upgraded.json("nightly")["results"]
    assert [result for result in results if not result["ok"]] == []


def test_the_first_command_renews_the_index_by_itself(upgraded):
    truth = upgraded.truth()
    assert "Rebuilding the index" in upgraded.run("search").err
    assert_gives_the_released_answers(upgraded)
    assert upgraded.truth() == truth


def test_it_verifies_before_any_ingest(upgraded):
    assert upgraded.json("verify")["problems"] == []
