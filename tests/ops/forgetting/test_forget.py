import base64
import json
import shutil
import subprocess
from urllib.parse import quote

import pytest

from conversations.journal.redactions import Redactions, redaction
from ops.forgetting.secrets import Secret
from tests.machine import append
from tests.transcripts import Claude, Codex, jsonl

SECRET = 'walrus/Zq7"Lm2é-9Rt4'


def traces(folder, *needles):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [str(path) for path in files if any(needle in path.read_bytes() for needle in needles)]


def scrub(machine, text):
    process = machine.start("forget", "--text", "--json", stdin=subprocess.PIPE)
    out, err = process.communicate(text.encode() + b"\n")
    assert process.returncode == 0, err
    return json.loads(out)


@pytest.fixture
def archive(machine):
    doomed = Claude("doomed").chat("the quokka plan", "quokka agreed")
    doomed.save(machine)
    machine.write(f"{doomed.folder}/doomed/tool-results/big.txt", "quokka " * 700_000)
    machine.write(
        f"{doomed.folder}/sums.jsonl", jsonl([{"type": "summary", "summary": "About a quokka", "leafUuid": "doomed-1"}])
    )
    Claude("a").chat("quokka task", "done").save(machine, f"{doomed.folder}/doomed/subagents/agent-a.jsonl")
    Codex("kept").user("the narwhal plan").save(machine)
    machine.ingest()
    return machine


def test_a_forgotten_thread_leaves_no_trace_and_does_not_come_back(archive, tmp_path):
    for _ in range(2):
        archive.run("backup", tmp_path / "disk")
    assert "--yes" in archive.start("forget", "doomed").communicate()[1].decode()
    outcome = archive.json("forget", "doomed", "--yes")
    assert (outcome["threads"], outcome["unreached"]) == (2, [])
    Claude("b").user("quokka later").save(archive, f"{Claude().folder}/doomed/subagents/agent-b.jsonl")
    archive.ingest()
    assert traces(archive.archive, b"quokka") == traces(tmp_path / "disk", b"quokka") == []
    assert (archive.found(""), archive.problems()) == (["kept"], [])
    for arguments in (["verify"], ["drill", tmp_path / "disk"], ["backup", tmp_path / "disk"]):
        archive.run(*arguments)


def test_a_backup_that_was_away_is_named_swept_later_and_restores_nothing_forgotten(archive, tmp_path):
    archive.run("backup", disk := tmp_path / "disk")
    disk.rename(away := tmp_path / "away")
    assert str(disk) in archive.json("forget", "--project", "/srv/shop", "--yes")["unreached"][0]
    assert any("may still be" in problem for problem in archive.problems())
    archive.run("restore", away, "--to", tmp_path / "restored")
    archive.run("merge", away)
    assert traces(tmp_path / "restored", b"quokka") == traces(archive.archive, b"quokka") == []
    away.rename(disk)
    archive.run("nightly")
    assert (traces(disk, b"quokka"), archive.problems()) == ([], [])


def test_a_fork_that_holds_a_copy_is_named(machine):
    original = Claude("original").chat("the quokka plan", "agreed")
    original.save(machine)
    original.fork("fork").user("more").save(machine)
    machine.ingest()
    fork = machine.thread("fork")["thread_id"]
    assert f"The fork {fork} still holds" in machine.run("forget", "original", "--yes").out


def test_vectors_go_too(archive, model):
    del archive.env["THREADARK_SEMANTIC"]
    archive.run("embed")
    archive.run("forget", "doomed", "--yes")
    from retrieval.semantic import settings, vectors

    with archive.active(), vectors.opened(settings.DEFAULT_MODEL) as store:
        assert len(store.digests()) == 1


def test_a_secret_is_scrubbed_in_every_spelling_and_the_unchanged_file_does_not_bring_it_back(machine, tmp_path):
    encoded = [base64.b64encode(f"{'u' * shift}:{SECRET} and more".encode()).decode() for shift in range(3)]
    transcript = (
        Claude().user(f"use {SECRET} please").reply(json.dumps({"nested": SECRET})).user(quote(SECRET, safe=""))
    )
    path = transcript.reply(" ".join(encoded)).save(machine)
    append(
        path,
        json.dumps(transcript.user(SECRET).records[-1]).replace("/", "\\/").encode()
        + b"\n\xff"
        + SECRET.encode()
        + b"\n",
    )
    machine.write(f"{transcript.folder}/s1/tool-results/big.txt", "pad " * 1_200_000 + SECRET)
    machine.ingest()
    machine.run("backup", tmp_path / "disk")
    shutil.copytree(machine.archive, tmp_path / "other")
    numbers = [event["event"] for event in machine.events("s1")]
    assert scrub(machine, SECRET) == {
        "threads": 0,
        "records": 7,
        "written": 0,
        "generations": 1,
        "unreached": [],
        "forks": [],
    }
    truth = machine.truth()
    machine.ingest()
    machine.run("merge", tmp_path / "other")
    assert machine.truth() == truth
    needles = [b"Lm2", b"lm2", *(text[8:24].encode() for text in encoded)]
    assert traces(machine.archive / "truth", *needles) == traces(tmp_path / "disk", *needles) == []
    assert traces(machine.archive, b"9Rt4", b"9rt4") == []
    assert [event["event"] for event in machine.events("s1")] == numbers
    assert machine.said("s1")[0] == ("user", f"use {'X' * 22} please")
    append(path, bytes(Claude().chat(*"abcdefg", "carrying on")).splitlines(keepends=True)[-1])
    machine.ingest()
    assert machine.found("carrying") == ["s1"]
    machine.run("verify")


def test_a_short_text_is_refused_and_one_in_a_files_name_is_reported(machine):
    Claude("longsessionname").user("hello").save(machine)
    machine.ingest()
    assert machine.start("forget", "--text").wait() == 2
    (place,) = scrub(machine, "longsessionname")["unreached"]
    assert "truth/threads" in place


def damage(machine, pattern, old, new):
    for log in machine.archive.glob(pattern):
        log.write_bytes(log.read_bytes().replace(old, new))


def test_forgetting_waits_for_a_repair_unless_only_the_doomed_thread_is_damaged(machine):
    Claude("hurt").chat("one", "key hunter2secret", "three").save(machine)
    Claude("other").user("zebra").save(machine)
    machine.ingest()
    damage(machine, "truth/threads/*/*/*", b"key hunter", b"kex hunter")
    assert "verify --repair" in machine.run("forget", "other", "--yes", expect=1).err
    assert (
        b"verify --repair" in machine.start("forget", "--text", stdin=subprocess.PIPE).communicate(b"hunter2secret")[1]
    )
    assert machine.found("hunter2secret") == ["hurt"]
    machine.run("forget", "hurt", "--yes")
    assert machine.found("") == ["other"]


def test_a_damaged_tombstone_is_loud(archive):
    archive.run("forget", "doomed", "--yes")
    damage(archive, "truth/journal/*/*", b"tombstone", b"tombstonf")
    assert "verify --repair" in archive.run("ingest", expect=None).err


@pytest.mark.parametrize(
    ("text", "record", "value"),
    [
        ("41111111", rb'{"card": 94111111111, "n": 1}', {"card": 0, "n": 1}),
        ("hunter2x", rb'{"hunter2x": true}', {"XXXXXXXX": True}),
        ("00e9abcd", rb'["\u00e9abcd!"]', ["X" * 10 + "!"]),
        ('pin":1234,"a', rb'{"pin":1234,"ab":2}', {"XXX": 0, "Xb": 2}),
        ("41111111", rb'["{\"card\": 41111111}"]', ['{"card": 0       }']),
        ("hunter2x", b'["%b"]' % b"a hunter2x".hex().encode(), [b"a XXXXXXXX".hex()]),
        ("hunter2xy", b'["%b"]' % base64.b64encode(b"hunter2xy"), [base64.b64encode(b"X" * 9).decode()]),
    ],
)
def test_a_scrubbed_record_can_still_be_read(text, record, value):
    secret = Secret(text)
    secret.look_in(record)
    assert json.loads(Redactions(secret.found.values()).applied(record)) == value


def test_redactions_with_a_salt_each_are_honoured_in_any_order():
    records = [b"hunter2 %d" % number for number in range(5)]
    redactions = Redactions(redaction(record, [(0, 7)]) for record in records)
    assert [redactions.applied(record)[:7] for record in reversed(records)] == [b"XXXXXXX"] * 5
    assert redactions.applied(b"innocent!") == b"innocent!"


def test_a_summary_in_another_sessions_file_goes_and_that_sessions_own_words_stay(machine):
    Claude("doomed").chat("private", "ok").save(machine)
    kept = Claude("kept").chat("Fix tests for billing")
    summary = {"type": "summary", "summary": "Fix tests", "leafUuid": "doomed-1"}
    machine.write(kept.path, jsonl([summary]) + bytes(kept))
    machine.ingest()
    machine.run("forget", "doomed", "--yes")
    assert json.loads(machine.original("kept").splitlines()[0])["summary"] == "X" * 9
    assert machine.said("kept") == [("user", "Fix tests for billing")]


def test_a_generation_with_a_bad_seal_or_none_is_swept_too(archive, tmp_path):
    for _ in range(2):
        archive.run("backup", tmp_path / "disk")
    first, second = (tmp_path / "disk").glob("*/*/generation.json")
    first.write_text("{")
    second.unlink()
    assert archive.json("forget", "doomed", "--yes")["generations"] == 2
    assert traces(tmp_path / "disk", b"quokka") == []
