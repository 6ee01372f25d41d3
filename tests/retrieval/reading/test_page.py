"""The parts of a thread's page, without a browser."""

import pytest

from conversations import index
from conversations.models import Thread
from retrieval.reading import changes, finding, windows
from retrieval.reading.steps import steps_between
from tests.ingest.projection.test_calls import slow_command
from tests.transcripts import Claude, Codex

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
PATCH = """*** Begin Patch
*** Update File: a.py
@@
-old
+new
*** Add File: data.py
+first
*** End Patch"""


@pytest.fixture
def opened(machine):
    def ingest(transcript):
        transcript.save(machine)
        machine.ingest()
        with index.reading():
            return Thread.objects.get()

    return ingest


def steps_in(thread, fold):
    return steps_between(thread, fold.first.key, fold.last.key)


def numbers_in(thread, window):
    shown = []
    for part in window.parts:
        if isinstance(part, windows.Fold):
            shown += [displayed for step in steps_in(thread, part) for displayed in (step.shown, *step.sequels)]
        else:
            shown.append(part)
    return [displayed.event.number for displayed in shown]


def test_a_command_and_the_calls_that_wait_for_it_are_one_step(opened):
    thread = opened(slow_command())
    [fold] = windows.around(thread, thread.events.latest("pk")).folds
    assert fold.counts == ["1 command"]
    assert fold.failures == 1
    [step] = fold.steps
    assert step.took == "5.0 s"
    assert "broken" in step.sequels[-1].event.text


def test_paging_through_an_overlong_turn_shows_each_event_once_in_either_direction(opened, monkeypatch):
    monkeypatch.setattr(windows, "MAX_EVENTS_IN_FOLD", 5)
    monkeypatch.setattr(windows, "MAX_EVENTS_IN_WINDOW", 21)
    session = Claude().user("go on")
    for number in range(20):
        session.reply(f"step {number}").tool("Bash", {"command": "make"})
    thread = opened(session.reply("done"))
    keys = dict(thread.events.order_by("pk").values_list("number", "pk"))
    forwards = [windows.starting_at(thread, 0)]
    while forwards[-1].has_later:
        forwards.append(windows.starting_at(thread, keys[forwards[-1].last] + 1))
    backwards = [windows.before(thread)]
    while backwards[0].has_earlier:
        backwards.insert(0, windows.before(thread, keys[backwards[0].first]))
    for pages in (forwards, backwards):
        assert [number for window in pages for number in numbers_in(thread, window)] == list(keys)
    for event in thread.events:
        assert event.number in numbers_in(thread, windows.around(thread, event))


def test_find_neither_counts_nor_shows_what_is_inside_a_secret(opened):
    thread = opened(Claude().chat(f"use {SECRET} here", "a1B2 is harmless"))
    assert len(finding.find(thread, "a1B2").places) == 1
    assert "e5F6" not in finding.find(thread, "here").excerpts[0].html


def test_a_patch_is_shared_out_among_its_files(opened):
    thread = opened(Codex().user("mend it").item("custom_tool_call", name="apply_patch", call_id="p", input=PATCH))
    counts = [(file.name, file.added, file.removed) for file in changes.by_file(thread)]
    assert counts == [("a.py", 1, 1), ("data.py", 1, 0)]
