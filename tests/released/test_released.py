"""Archives that released versions wrote, which every later one must open whole."""

import json
import shutil
from pathlib import Path

import pytest

RELEASED = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_archive_opens_whole(machine, folder):
    shutil.copytree(folder / "truth", machine.archive / "truth")
    truth, expected = machine.truth(), json.loads((folder / "expected.json").read_text())
    machine.run("reindex")
    machine.run("verify")
    assert sorted(result["thread_id"] for result in machine.search("")["results"]) == sorted(expected)
    for thread, held in expected.items():
        assert [[event["event"], event["kind"], event["text"]] for event in machine.events(thread)] == held["events"]
        for revision, original in enumerate(held["originals"], 1):
            assert machine.original(thread, "--revision", revision).decode("latin-1") == original
    assert machine.truth() == truth
