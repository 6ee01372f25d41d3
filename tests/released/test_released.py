"""Archives that released versions wrote, which every later one must open whole."""

import json
import shutil
from pathlib import Path

import pytest

RELEASED = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_archive_opens_whole(machine, folder):
    shutil.copytree(folder / "truth", machine.archive / "truth")
    if (folder / "passphrase.txt").exists():
        machine.env["THREADARK_PASSPHRASE"] = (folder / "passphrase.txt").read_text().strip()
    truth, expected = machine.truth(), json.loads((folder / "expected.json").read_text())
    machine.run("reindex")
    machine.run("verify")
    assert sorted(result["thread_id"] for result in machine.search("")["results"]) == sorted(expected)
    for thread, held in expected.items():
        assert [[event["event"], event["kind"], event["text"]] for event in machine.events(thread)] == held["events"]
        for revision, original in enumerate(held["originals"], 1):
            assert machine.original(thread, "--revision", revision).decode("latin-1") == original
    assert machine.truth() == truth


def assert_holds(answer, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(answer[name], value)
    elif isinstance(expected, list):
        for own, value in zip(answer, expected, strict=True):
            assert_holds(own, value)
    else:
        assert answer == expected


@pytest.mark.parametrize("answers", sorted(Path(__file__).parent.glob("*/answers.json")), ids=lambda p: p.parent.name)
def test_released_notes_memory_and_work_give_the_same_answers(machine, answers):
    shutil.copytree(answers.with_name("truth"), machine.archive / "truth")
    machine.run("reindex")
    machine.run("verify")
    for arguments, expected in json.loads(answers.read_text()):
        assert_holds(machine.json(*arguments), expected)
