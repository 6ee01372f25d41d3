import json
import re
import shlex
from pathlib import Path

import pytest

from ingest import conformance
from tests.machine import append
from tests.transcripts import Claude, Codex, jsonl

GUIDE_EXAMPLE = re.search(
    r"```python\n(.*?)```", (Path(__file__).parents[3] / "docs/providers.md").read_text(), re.DOTALL
)[1]


def source(machine, name, *action):
    return next(row for row in machine.json("sources", *action)["sources"] if row["name"] == name)


def test_sources_lists_what_is_found_archived_and_pending(machine):
    Claude().user("one").save(machine)
    assert source(machine, "claude-code").items() >= {"found": 1, "pending": 1, "threads": 0}.items()
    assert not machine.archive.exists()
    machine.ingest()
    Claude("s2").user("two").save(machine)
    assert source(machine, "claude-code").items() >= {"found": 2, "pending": 1, "threads": 1}.items()
    assert re.search(r"claude-code +2 +1 +1 .*\.claude\nNothing found of: .*codex", machine.run("sources").out)


def test_a_disabled_source_stays_out_on_every_path(machine):
    machine.write(".threadark/config.toml", "# mine\n[semantic]\nenabled = false\n")
    path = Claude().user("one").save(machine)
    Codex().user("two").save(machine)
    machine.run("sources", "disable", "claude-code")
    for arguments in ([path], ["--source", "claude-code"]):
        assert "is disabled" in machine.run("ingest", *arguments, expect=1).err
    assert machine.ingest()["threads"] == machine.ingest(machine.home)["threads"] == 1
    machine.run("sources", "enable", "claude-code")
    assert machine.ingest()["threads"] == 2
    assert (machine.archive / "config.toml").read_text().startswith("# mine\n[semantic]\nenabled = false\n")


def test_an_excluded_project_never_reaches_the_truth(machine):
    secret = (
        Claude("secret", cwd="/srv/client/app").raw(type="mode", padding="x" * (5 << 20)).user("walrus").save(machine)
    )
    Codex(cwd="/srv/client").user("walrus").save(machine)
    Claude("open", cwd="/srv/clientele").user("narwhal").save(machine)
    machine.run("sources", "exclude", "/srv/client/")
    machine.ingest()
    machine.ingest(secret)
    assert machine.found("") == ["open"]
    assert len(machine.truth()) == 2
    machine.run("sources", "include", "/srv/client")
    assert machine.ingest()["threads"] == 3


def line(session, who, words, **more):
    return {"chat": {"id": session}, "who": who, "parts": [{"body": words}], "ms": 1772359200000, **more}


def add_bot(machine, *flags):
    keys = ["--session-key", "chat.id", "--role-key", "who", "--time-key", "ms", "--directory-key", "dir"]
    return machine.run("sources", "add", "bot", "--path", "~/logs/**/*.jsonl", *keys, *flags)


def test_a_custom_source_needs_no_code(machine):
    evil = "b; rm -rf $HOME"
    lines = [
        line("a", "Human", "walrus question", dir="/srv/my app", title="About walruses"),
        line(evil, "user", "narwhal"),
    ]
    path = machine.write("logs/x/all.jsonl", jsonl([*lines, line("a", "bot", "walrus answer")]))
    add_bot(machine, "--text-key", "parts.0.body", "--resume-template", "cd {cwd} && bot --resume {session_id}")
    machine.ingest()
    append(path, jsonl([line("a", "user", "more")]) + b'{"chat":')
    machine.ingest()
    assert machine.said("a") == [("user", "walrus question"), ("assistant", "walrus answer"), ("user", "more")]
    expected = {"title": "About walruses", "project": "/srv/my app", "started_at": "2026-03-01T10:00:00Z"}
    assert machine.thread("a").items() >= expected.items()
    assert shlex.split(machine.thread(evil)["resume"])[-1] == evil
    machine.run("sources", "remove", "bot")
    append(path, b'{"id":"c"},"who":"user"}\n')
    assert machine.ingest()["threads"] == 2
    machine.run("reindex")
    assert machine.found("narwhal") == [evil]


def test_wrong_keys_are_loud_and_mended_by_adding_the_source_again(machine):
    path = machine.write("logs/one.jsonl", jsonl([line("a", "user", "a walrus came by")]))
    add_bot(machine)
    machine.ingest()
    assert "bot may have changed its format" in machine.problems()[0]
    content = path.read_bytes()
    add_bot(machine, "--text-key", "parts.0.body")
    machine.conforms("bot", {"a": {"user": "walrus came"}})
    assert machine.original("a") == content


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["add", "../up", "--path", "x"], "lower-case letters"),
        (["add", "codex", "--path", "x"], "a source already"),
        (["add", "a", "--path", "x", "--resume-template", 'run "{cwd}"'], "must not be in quotes"),
        (["add", "a", "--path", "x", "--resume-template", "run {cwd.x}"], "is not one of"),
        (["remove", "codex"], "sources disable codex"),
        (["disable", "nope"], "The sources are"),
    ],
)
def test_a_wrong_change_is_refused(machine, arguments, hint):
    assert hint in machine.run("sources", *arguments, expect=2).err
    assert not machine.archive.exists()


def test_the_guides_provider_conforms_as_a_plugin(machine):
    machine.write(".threadark/plugins/chatter.py", GUIDE_EXAMPLE)
    machine.write(".chatter/c1.jsonl", jsonl([{"role": "user", "text": "hello walrus"}]))
    conformance.check("chatter", machine.home, {"c1": {"user": "hello walrus"}})


def test_conformance_fails_a_parser_that_is_not_deterministic(machine):
    machine.write(
        ".threadark/plugins/chatter.py",
        "import os\n" + GUIDE_EXAMPLE.replace('as_str(line.get("text"))', "os.urandom(9).hex()"),
    )
    machine.write(".chatter/c1.jsonl", jsonl([{"role": "user"}]))
    with pytest.raises(AssertionError, match="changed the threads"):
        machine.conforms("chatter", {})


def test_a_provider_loads_by_entry_point(machine, monkeypatch):
    machine.write("site/chatter_provider.py", GUIDE_EXAMPLE)
    machine.write("site/chatter-1.dist-info/METADATA", "Name: chatter\nVersion: 1\n")
    machine.write(
        "site/chatter-1.dist-info/entry_points.txt", "[threadark.providers]\nchatter = chatter_provider:Chatter\n"
    )
    machine.write(".chatter/c1.jsonl", jsonl([{"role": "user", "text": "hello walrus"}]))
    monkeypatch.syspath_prepend(machine.home / "site")
    machine.ingest()
    assert machine.found("walrus") == ["c1"]


@pytest.mark.parametrize(
    "fault", ["from conversations", "return [machine", "return [Bundle", "(file,) =", "line = record"]
)
def test_a_plugin_that_raises_costs_only_its_own_source(machine, fault):
    machine.write(".threadark/plugins/chatter.py", GUIDE_EXAMPLE.replace(fault, f"1 / 0; {fault}"))
    machine.write(".chatter/c1.jsonl", jsonl([{"role": "user", "text": "hello"}]))
    Claude().user("walrus").save(machine)
    machine.ingest()
    assert machine.found("walrus hello") == ["s1"]
    assert "ZeroDivisionError" in machine.problems()[0]


KEY = "sk-ant-api03-" + "Zq7Lm2Xv9Rt4Kp8Wn3Hs6Yd1"


@pytest.fixture
def drifted(machine):
    Claude("old").chat("an ordinary prompt", "an ordinary reply").raw(type="new-bookkeeping", count=1).save(machine)
    Claude("fine").chat("another prompt", "another reply").save(machine)
    machine.ingest()
    assert machine.problems() == machine.search("ordinary")["notices"] == []
    path = Claude("new").line("turn", words=f"the walrus has {KEY}").line("turn", words="and so on").save(machine)
    machine.write(f"{Claude().folder}/store.db", "a new kind of store")
    machine.ingest()
    path.unlink()
    return machine


def test_drift_is_a_problem_a_notice_and_a_line_of_coverage(drifted):
    assert "claude-code may have changed its format: 1 recent conversation" in drifted.problems()[0]
    assert "sources fix claude-code" in drifted.search("ordinary")["notices"][0]
    coverage = source(drifted, "claude-code", "coverage")
    assert coverage["unknown_records"] == {"new-bookkeeping": 1, "turn": 2}
    assert [Path(file).name for file in coverage["unrecognised_files"] + coverage["without_events"]] == [
        "store.db",
        "new.jsonl",
    ]
    assert "unknown records: new-bookkeeping ×1, turn ×2" in drifted.run("sources", "coverage").out


def test_known_types_that_stop_giving_events_are_drift_too(machine):
    Claude().line("user", payload={"role": "user", "body": "where has my text gone"}).save(machine)
    machine.ingest()
    assert "may have changed its format" in machine.problems()[0]


@pytest.mark.parametrize("pinned", [False, True])
def test_a_fix_is_scaffolded_tested_switched_on_and_retired_by_an_upgrade(drifted, monkeypatch, pinned):
    drifted.run("sources", "fix", "claude-code")
    folder = drifted.archive / "plugins/fixes/claude-code"
    assert "the walrus has [masked]" in (folder / "samples.json").read_text()
    assert "tests failed" in drifted.run("sources", "fix", "claude-code", "--activate", expect=1).err
    mended = """if record.data.get("type") in ("turn", "new-bookkeeping"):
            yield Event("user", as_str(record.data.get("words")))
            return
        yield from super()"""
    override = folder / "override.py"
    override.write_text(override.read_text().replace("yield from super()", mended))
    drifted.run("sources", "fix", "claude-code", "--pin" if pinned else "--activate")
    assert drifted.found("walrus") == ["new"]
    assert drifted.problems() == []

    monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    drifted.ingest()
    assert drifted.found("walrus") == ["new"] * pinned
    steps = [json.loads(line)["step"].split()[0] for line in (folder.parent / "log.jsonl").read_text().splitlines()]
    assert steps == ["scaffolded", "refused:", "activated", "retired"][: 4 - pinned]
    if pinned:
        append(override, b"# untested\n")
        drifted.ingest()
        assert "changed since its tests passed" in " ".join(drifted.problems())
