"""A sync is interrupted at every step. The remote must stay readable, and the next sync must finish the job.

That is too slow for CI, which takes every seventh step and one fault for each. `make interruptions` takes them all.
"""

import itertools
import shutil

import pytest

from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from ops.sync.opening import remote_truths
from tests.faults.injection import FAULTS, IS_THOROUGH, interrupted
from tests.faults.test_every_step import threads_in
from tests.ops.sync.fleet import PASSPHRASE, say

pytestmark = pytest.mark.parametrize("turn", range(len(FAULTS) if IS_THOROUGH else 1))


def each_interruption(fleet, machine, turn, *flags):
    """Yields after each, with the machine and the remote put back as they were before the next."""
    snapshot = fleet.folder / "snapshot"
    places = [machine.home, fleet.remote]
    fleet.remote.mkdir(exist_ok=True)
    for place in places:
        shutil.copytree(place, snapshot / place.name)
    for step in itertools.count(1, 1 if IS_THOROUGH else 7):
        if not interrupted(machine, ["sync", fleet.remote, *flags], FAULTS[(step + turn) % 3], step):
            assert step > 3
            return
        yield
        for place in places:
            shutil.rmtree(place)
            shutil.copytree(snapshot / place.name, place)


def logs_on_remote(fleet, machine):
    """Reads all that the lists name, and returns the sessions and the names of the objects."""
    sessions, named = set(), set()
    with machine.active(), remote_truths(str(fleet.remote)) as truths:
        for truth in truths:
            truth.objects.check(truth.catalog.pieces())
            assert truth.objects.bad == {}
            named |= {truth.catalog.list_name, *(piece.name for piece in truth.catalog.pieces())}
            for name in truth.catalog.logs():
                with LogReader(truth, name) as log:
                    assert check_log(log).is_sound
                    sessions.add(log.layout().session_id)
    return sorted(sessions), named


def assert_tidy(fleet, machine, expected):
    sessions, named = logs_on_remote(fleet, machine)
    assert sessions == expected
    assert {str(path.relative_to(fleet.remote)) for path in fleet.decrypted()} == named


def test_the_first_sync(fleet, laptop, turn):
    say(laptop, "s1", "walrus")
    laptop.ingest()
    for _ in each_interruption(fleet, laptop, turn):
        fleet.sync(laptop)
        assert_tidy(fleet, laptop, ["s1"])


def test_receiving_sending_and_forgetting(fleet, laptop, desktop, turn):
    say(laptop, "grows", "walrus")
    say(laptop, "forgotten", "dugong")
    say(desktop, "theirs", "orca")
    fleet.sync_all(laptop, desktop)
    say(laptop, "grows", "walrus", "beluga")
    laptop.ingest()
    laptop.run("forget", "forgotten", "--yes")
    before = threads_in(laptop.archive)
    for _ in each_interruption(fleet, laptop, turn):
        assert before.items() <= threads_in(laptop.archive).items()
        assert {"grows", "theirs"} <= set(logs_on_remote(fleet, desktop)[0])
        fleet.sync(laptop)
        assert_tidy(fleet, laptop, ["grows", "theirs"])
        assert [len(fleet.holding(word)) for word in ("beluga", "orca", "dugong")] == [1, 1, 0]
        assert laptop.found("orca") == ["theirs"]


def test_changing_the_passphrase(fleet, laptop, turn):
    fleet.sync(laptop)
    laptop.env["THREADARK_NEW_PASSPHRASE"] = "another"
    for _ in each_interruption(fleet, laptop, turn, "--change-passphrase"):
        if laptop.run("sync", expect=None).code:
            laptop.env["THREADARK_PASSPHRASE"] = "another"
            fleet.sync(laptop)
            laptop.env["THREADARK_PASSPHRASE"] = PASSPHRASE
        assert len(list(fleet.remote.glob("keys/[!.]*"))) == 1
