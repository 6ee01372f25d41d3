import os

from hypothesis import given
from hypothesis import strategies as st

from ingest.providers.claude_code import parser, prompts
from tests.examples import examples
from tests.machine import append, scratch_machine
from tests.transcripts import Claude, Codex, jsonl

QUERIES = ["walrus", "narwhal orca", '"spilled seal"', "title"]
words = st.sampled_from(["walrus", "narwhal", "orca", "walrus narwhal"])
SPILL = "<persisted-output>\nFull output saved to: /x/out.txt\nPreview</persisted-output>"
CLAUDE_STEPS = {
    "user": lambda t, word: t.user(word),
    "reply": lambda t, word: t.reply(word),
    "same reply": lambda t, word: t.reply(word, reply_id="shared", output=len(t.records)),
    "edit": lambda t, word: t.tool("Edit", {"file_path": f"{word}.py"}, word, failed=word == "orca"),
    "spill": lambda t, word: t.tool("Bash", {"command": "ls"}, SPILL),
    "queued": lambda t, word: t.line("attachment", attachment={"type": "queued_command", "prompt": word}),
    "title": lambda t, word: t.raw(type="ai-title", aiTitle=f"title {word}"),
    "summary": lambda t, word: t.raw(type="summary", summary=f"title of {word}", leafUuid="s1-1"),
    "sidechain": lambda t, word: t.user(word, isSidechain=True),
    "replay": lambda t, word: t.records.extend(t.records[:2]),
    "unknown": lambda t, word: t.raw(type=word),
}
CODEX_STEPS = {
    "user": lambda t, word: t.user(word),
    "unmarked": lambda t, word: t.user_item(word),
    "reply": lambda t, word: t.reply(word),
    "turn": lambda t, word: t.turn(f"turn-{len(t.records)}", model=word),
    "shell": lambda t, word: t.shell(f"cat {word}.md", word),
    "tokens": lambda t, word: t.tokens(7),
}


def script(steps):
    return st.lists(st.tuples(st.sampled_from(list(steps)), words), min_size=2, max_size=10)


def play(transcript, steps, chosen):
    for name, word in chosen:
        steps[name](transcript, word)
    return transcript


def sources(claude_script, codex_script):
    claude = play(Claude().user("begin"), CLAUDE_STEPS, claude_script)
    fork = play(claude.fork("s2"), CLAUDE_STEPS, claude_script[:3])
    codex = play(Codex(), CODEX_STEPS, codex_script)
    return {
        **{transcript.path: bytes(transcript) for transcript in (claude, fork, codex)},
        f"{claude.folder}/s1/tool-results/out.txt": b"the spilled seal",
        ".codex/session_index.jsonl": jsonl(
            [{"id": "c1", "thread_name": "title one"}, {"id": "c1", "thread_name": "two"}]
        ),
    }


def without_numbers(value):
    if isinstance(value, dict):
        return {name: without_numbers(item) for name, item in value.items() if name != "event"}
    return [without_numbers(item) for item in value] if isinstance(value, list) else value


cuts = st.lists(st.tuples(st.integers(0, 4), st.floats(0, 1), st.sampled_from([None, 0, -1])), max_size=8)


def cut_point(content, share, near_line_end):
    point = int(len(content) * share)
    return point if near_line_end is None else max(0, content.find(b"\n", point) + 1 + near_line_end)


def put(machine, name, content):
    path = machine.home / name
    if path.exists() and content.startswith(old := path.read_bytes()):
        append(path, content[len(old) :])
    else:
        machine.write(name, content)
    os.utime(path, (1.8e9, 1.8e9))


@examples(12)
@given(script(CLAUDE_STEPS), script(CODEX_STEPS), cuts)
def test_any_cutting_into_passes_gives_the_index_that_reindex_gives(claude_script, codex_script, passes):
    files = sources(claude_script, codex_script)
    with scratch_machine() as machine, scratch_machine() as at_once:
        written = dict.fromkeys(files, 0)
        for which, share, near_line_end in passes:
            name = list(files)[which]
            written[name] = max(written[name], cut_point(files[name], share, near_line_end))
            put(machine, name, files[name][: written[name]])
            machine.ingest()
        for target in (machine, at_once):
            for name, content in files.items():
                put(target, name, content)
            target.ingest()
        answers = machine.answers(*QUERIES)
        machine.run("reindex")
        assert machine.answers(*QUERIES) == answers
        # A side file that comes before any line names it is an event of its own; nothing else depends on the cuts.
        if all(which != 3 for which, _, _ in passes):
            assert without_numbers(at_once.answers()["threads"]) == without_numbers(answers["threads"])


@examples(12)
@given(script(CLAUDE_STEPS), script(CODEX_STEPS), cuts)
def test_truncations_and_regrowth_give_the_index_that_reindex_gives(claude_script, codex_script, passes):
    files = sources(claude_script, codex_script)
    with scratch_machine() as machine:
        addresses = set()
        for which, share, near_line_end in [(0, 1, None), (2, 1, None), *passes]:
            name = list(files)[which]
            put(machine, name, files[name][: cut_point(files[name], share, near_line_end)])
            machine.ingest()
            now = {(event["event"], event["text"]) for event in machine.events("s1") if event["kind"] != "tool_result"}
            assert now >= addresses
            addresses = now
        answers = machine.answers(*QUERIES)
        machine.run("reindex")
        assert machine.answers(*QUERIES) == answers


def test_a_damaged_index_names_its_remedy_and_reindex_mends_it(machine):
    Claude().chat("walrus", "narwhal").save(machine)
    assert machine.start("ingest").wait() == 0
    with (machine.archive / "index.db").open("r+b") as index:
        index.write(b"rubbish" * 30)
    for verb in ("search", "ingest"):
        assert "threadark reindex" in machine.run(verb, expect=1).err
    assert "reindex" in machine.json("status")["problems"][0]["remedy"]
    machine.run("reindex")
    assert machine.found("walrus") == ["s1"]


def test_a_missing_index_names_its_remedy_and_any_ingest_mends_it(machine):
    Claude().user("walrus").save(machine).parent.rename(machine.home / "away")
    machine.ingest(machine.home / "away")
    machine.drop_index()
    assert "threadark reindex" in machine.run("search", "walrus", expect=1).err
    machine.ingest()
    assert machine.found("walrus") == ["s1"]


def test_a_new_parser_or_schema_projects_again_unasked(machine, monkeypatch):
    Claude().user("walrus").raw(type="future-title", name="From the future").save(machine).rename(
        machine.home / "s1.jsonl"
    )
    machine.ingest(machine.home / "s1.jsonl")
    assert machine.json("status")["sources"][0]["unknown_records"] == {"future-title": 1}
    monkeypatch.setitem(parser.TITLES, "future-title", ("name", 5))
    monkeypatch.setattr("ingest.providers.claude_code.ClaudeCode.version", 99)
    machine.ingest()
    assert machine.thread("s1")["title"] == "From the future"
    monkeypatch.setattr("conversations.index.file.SCHEMA_VERSION", 999)
    assert "threadark ingest" in machine.run("search", expect=1).err
    assert machine.ingest()["threads"] == 1


def test_a_record_that_breaks_the_parser_costs_only_itself(machine, monkeypatch):
    real = prompts.pieces
    monkeypatch.setattr(prompts, "pieces", lambda text: 1 / 0 if text == "boom" else real(text))
    Claude().user("one").user("boom").user("three").save(machine)
    machine.ingest()
    assert machine.said("s1") == [("user", "one"), ("user", "three")]
    assert "record 2 made the parser fail" in machine.problems()[0]


def test_small_batches_and_several_workers_give_the_same_index(machine, monkeypatch):
    for number in range(6):
        transcript = Claude(f"s{number}").chat(*(f"walrus {word}" for word in range(12)))
        transcript.records += transcript.records[:4]
        transcript.save(machine)
        transcript.save(machine, f".config/claude/projects/-copy/s{number}.jsonl")
        transcript.fork(f"fork{number}").reply("narwhal").save(machine)
    with monkeypatch.context() as patch:
        patch.setattr("ingest.workers.MIN_SHARED_BYTES", 0)
        patch.setattr("os.cpu_count", lambda: 3)
        patch.setattr("ingest.projection.batch.MAX_WAITING_ROWS", 7)
        patch.setattr("ingest.projection.threads.MAX_KEYS_IN_MEMORY", 3)
        patch.setattr("ingest.capture.session.REMEMBERED_BYTES", 2000)
        assert machine.ingest()["events"] == 6 * 25
    answers = machine.answers(*QUERIES)
    machine.run("reindex")
    assert machine.answers(*QUERIES) == answers
