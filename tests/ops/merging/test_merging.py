import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conversations import journal
from conversations.journal import tombstones
from conversations.models import Log
from ops.backups import generations
from tests.machine import Machine, scratch_machine
from tests.transcripts import Claude, jsonl

HUGE = b"x" * (5 << 20)


@pytest.fixture
def other(tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("other")) as machine:
        yield machine


def have(machine, *texts, **options):
    path = Claude(**options).chat(*texts).save(machine)
    machine.ingest()
    return path


def revisions(machine, thread="s1"):
    with machine.active():
        machine.json("status")
        count = Log.objects.get().revisions
    return [machine.original(thread, "--revision", number + 1) for number in range(count)]


def numbers(machine):
    return {(event["event"], event["text"]) for event in machine.events("s1")}


def blobs(machine):
    return [data for path, data in machine.truth().items() if "blobs" in path.parts]


def test_a_longer_copy_extends_and_the_live_file_goes_on_feeding(machine, other):
    have(machine, "one")
    have(other, "one", "two", "three")
    theirs = other.truth()
    before = numbers(machine)
    assert machine.json("merge", other.archive)["updated"] == 1
    assert other.truth() == theirs
    assert before < numbers(machine)
    have(machine, "one", "two")
    path = have(machine, "one", "two", "three", "four")
    assert revisions(machine) == [path.read_bytes()]


def test_an_overtaken_live_file_takes_over_again_only_when_it_grows(machine, other):
    older = have(machine, "mine").read_bytes()
    newer = have(other, "theirs", start="2026-04-01T10:00:00").read_bytes()
    machine.run("merge", other.archive)
    machine.drop_index()
    machine.ingest()
    assert revisions(machine) == [older, newer]
    path = have(machine, "mine", "more")
    machine.run("merge", other.archive)
    assert machine.original("s1") == path.read_bytes()


def test_machines_that_met_the_revisions_in_different_orders_agree_on_the_title(machine, other):
    have(machine, "mend the walrus page")
    have(other, "paint the beluga page", start="2026-04-01T10:00:00")
    machine.run("merge", other.archive)
    Claude().chat("mend the walrus page", "done").user("thanks", timestamp="2026-05-01T10:00:00Z").save(machine)
    machine.ingest()
    other.run("merge", machine.archive)
    machine.run("merge", other.archive)
    assert machine.thread("s1")["title"] == other.thread("s1")["title"] == "mend the walrus page"


HISTORIES = st.lists(st.lists(st.sampled_from("ab"), min_size=1, max_size=3), min_size=1, max_size=3)


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(HISTORIES, HISTORIES)
def test_either_order_gives_the_same_and_merging_again_changes_nothing(first, second):
    with scratch_machine() as a, scratch_machine() as b:
        for machine, history in ((a, first), (b, second)):
            for texts in history:
                have(machine, *(f"{text}{place}" for place, text in enumerate(texts)))
            shutil.copytree(machine.archive / "truth", machine.home / "copy/truth")
        for machine, source in ((a, b), (b, a)):
            before = numbers(machine)
            machine.run("merge", source.home / "copy")
            once = machine.truth()
            assert machine.json("merge", source.home / "copy")["updated"] == 0
            assert machine.truth() == once
            assert before <= numbers(machine)
        assert a.original("s1") == b.original("s1")
        assert set(revisions(a)) == set(revisions(b))
        assert sorted(a.said("s1")) == sorted(b.said("s1"))
        settled = (a.truth(), b.truth())
        events = a.events("s1")
        for _ in range(2):
            a.run("merge", b.archive)
            b.run("merge", a.archive)
        assert (a.truth(), b.truth()) == settled
        a.run("reindex")
        assert a.events("s1") == events


def test_custom_sources_travel(machine, other):
    path = other.write("bot/log.jsonl", jsonl([{"role": "user", "text": "walrus", "session_id": "b1"}]))
    with other.active():
        entry = journal.append("source", {"name": "bot", "path": str(path)})
    other.ingest()
    assert [machine.json("merge", other.archive)["journal_entries"] for _ in range(2)] == [1, 0]
    assert machine.found("walrus") == ["b1"]
    with machine.active():
        assert journal.current("source") == [entry]


def test_a_forgotten_thread_neither_comes_back_nor_survives(machine, other):
    for each in (machine, other):
        have(each, "walrus").unlink()
    thread = machine.thread("s1")["thread_id"]
    with machine.active():
        journal.append("tombstone", {"threads": [thread]})
    assert machine.json("merge", other.archive)["forgotten"] == 1
    other.write(".threadark/config.toml", "[forget]\ngrace_days = 0\n")
    other.run("merge", machine.archive)
    assert other.found("walrus") == []
    assert not any(b"walrus" in data for each in (machine, other) for data in each.truth().values())


def test_a_scrubbed_blob_arrives_only_scrubbed(machine, other):
    other.write(Claude().path, bytes(Claude().chat("hello")) + b"hunter2" + HUGE + b"\n")
    other.ingest()
    with machine.active():
        journal.append("scrub", {"records": [tombstones.redaction(b"hunter2" + HUGE, [(0, 7)])]})
    machine.run("merge", other.archive)
    assert [blob[:8] for blob in blobs(machine)] == [b"XXXXXXXx"]
    assert [blob[:8] for blob in blobs(other)] == [b"hunter2x"]


def test_damage_costs_only_its_thread_and_is_named(machine, other):
    other.write(Claude("s3").path, bytes(Claude("s3").chat("walrus")) + HUGE + b"\n")
    have(other, "walrus damaged")
    have(other, "walrus", session="s2")
    for path, data in other.truth().items():
        path.write_bytes(data.replace(b"damaged", b"dameged").replace(HUGE, b"y"))
    failures = json.loads(machine.run("merge", "--json", other.archive, expect=1).out)["failures"]
    assert {failure["path"][-19:-6] for failure in failures} == {other.thread(s)["thread_id"] for s in ("s1", "s3")}
    assert machine.found("walrus") == ["s2"]


@pytest.mark.parametrize(("rule", "left"), [('exclude = ["/srv/shop"]', ["s2"]), ('disabled = ["claude-code"]', [])])
def test_what_is_left_out_stays_out(machine, other, rule, left):
    have(other, "walrus")
    have(other, "walrus", session="s2", cwd="/srv/api")
    machine.write(".threadark/config.toml", f"[sources]\n{rule}\n")
    machine.run("merge", other.archive)
    assert machine.found("walrus") == left


def test_a_destination_stands_for_each_machines_latest_generation(machine, other):
    for number, name in enumerate(["laptop/2026-01", "desktop/2026-02", "laptop/2026-03"]):
        have(other, "walrus", session=f"s{number}")
        shutil.copytree(other.archive / "truth", other.home / "backups" / name / "truth")
        generations.write_seal(other.home / "backups" / name, {})
    merged = machine.json("merge", other.home / "backups")
    assert [path[-7:] for path in merged["archives"]] == ["2026-02", "2026-03"]
    assert merged["threads"] == 3


def test_what_cannot_be_merged_is_refused_before_anything_is_written(machine, other):
    assert "neither an archive" in machine.run("merge", other.archive, expect=1).err
    other.write(".threadark/truth/manifest.json", '{"version": 7}')
    assert "format 7" in machine.run("merge", other.archive, expect=1).err
    machine.run("merge", machine.archive, expect=2)
    assert machine.truth() == {}


def have_document(machine, *texts):
    messages = [{"role": "user", "content": [{"type": "text", "text": text}]} for text in texts]
    machine.write(".local/share/amp/threads/T-1.json", json.dumps({"id": "T-1", "messages": messages}))
    machine.ingest()


def test_a_document_is_completed_and_extended_in_its_revision(machine, other):
    have_document(machine, "one", "tw")
    have_document(other, "one", "two", "three")
    assert other.json("merge", machine.archive)["updated"] == 0
    machine.run("merge", other.archive)
    assert revisions(machine, "T-1") == [other.original("T-1")]


def test_a_log_that_was_cut_short_here_is_not_merged_into(machine, other):
    have(machine, "one")
    ((log, start),) = ((path, data) for path, data in machine.truth().items() if "threads" in path.parts)
    have(machine, "one", "the only walrus").unlink()
    log.write_bytes(start)
    have(other, "one", "something else")
    assert "verify --repair" in machine.run("merge", other.archive, expect=1).err
    machine.run("verify", "--repair", expect=None)
    assert machine.found("walrus") == ["s1"]
