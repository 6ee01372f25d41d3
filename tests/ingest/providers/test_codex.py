import json

import pytest
import zstandard

from ingest.providers.codex import calls
from tests.transcripts import Codex, jsonl

PARENT, CHILD = "019d0000-0000-7000-8000-000000000001", "019d0002-0000-7000-8000-000000000002"
PATCH = "*** Begin Patch\n*** Update File: src/a.py\n*** Move to: src/b.py\n@@\n*** Add File: /docs/n.md\n+hi"


def message(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def test_a_legacy_rollout_says_everything_once(machine):
    rollout = Codex().user_item("<environment_context>x</environment_context>").turn("t1").user("rename it")
    rollout.item("reasoning", summary=[{"text": "hmm"}]).event("agent_reasoning", text="hmm")
    rollout.shell("sed -n 1,5p a.py", "no such file", code=2).reply("done").user("rename it")
    rollout.line("compacted", message="so far", replacement_history=[message("user", "rename it")]).save(machine)
    machine.ingest()
    assert machine.said("c1")[1:] == [
        ("user", "rename it"),
        ("thinking", "hmm"),
        ("tool", "command: sed -n 1,5p a.py"),
        ("tool_result", "no such file\n[exit code 2]"),
        ("assistant", "done"),
        ("user", "rename it"),
        ("summary", "so far"),
    ]
    thread = machine.thread("c1")
    assert (thread["project"], thread["branch"], thread["model"]) == ("/srv/api", "dev", "gpt-5.4")
    assert machine.files("c1") == {"/srv/api/a.py": {"read": 1}}


def test_only_marked_prompts_are_typed_where_the_file_marks_any(machine):
    rollout = Codex().user_item("a new kind of injection").user("typed").reply("ok")
    rollout.user_item("another injection").reply("ok then")
    rollout.user("# Files mentioned by the user\na.py\n## My request for Codex:\nfrom the editor").save(machine)
    Codex("c2").user_item("# AGENTS.md instructions for x", "unmarked but typed").reply("ok").save(machine)
    machine.ingest()
    assert [text for _, text in machine.said("c1", "--mode", "user")] == ["typed", "from the editor"]
    assert machine.thread("c1")["title"] == "typed"
    assert machine.found("injection", "--content-type", "system") == ["c1"]
    assert machine.said("c2", "--mode", "user") == [("user", "unmarked but typed")]


def test_the_bare_and_the_earliest_generations(machine):
    header = {"id": "bare", "timestamp": "2025-08-01T10:00:00Z", "instructions": None, "git": {"branch": "old"}}
    items = [message("user", "<environment_context><cwd>/old</cwd></environment_context>"), message("user", "hi")]
    items.append(message("assistant", "hello"))
    machine.write(
        ".codex/sessions/2025/08/01/rollout-2025-08-01T10-00-00-bare.jsonl",
        jsonl([header, {"record_type": "state"}, *items]),
    )
    document = {"session": header | {"id": "first"}, "items": items}
    machine.write(".codex/sessions/rollout-2025-04-20-first.json", json.dumps(document, indent=2))
    machine.ingest()
    for session in ("bare", "first"):
        assert machine.said(session, "--mode", "chat") == [("user", "hi"), ("assistant", "hello")]
        assert (machine.thread(session)["project"], machine.thread(session)["started_at"]) == (
            "/old",
            header["timestamp"],
        )
    assert json.loads(machine.original("first")) == document
    assert machine.json("status")["sources"][0]["unknown_records"] == {}


def test_a_paginated_thread_with_a_revert_and_a_script(machine):
    def completed(rollout, kind, **item):
        return rollout.event("item_completed", item={"type": kind, **item})

    first = Codex(history_mode="paginated").turn("t1")
    completed(first, "UserMessage", content=[{"type": "text", "text": "plan it"}]).user_item("plan it")
    completed(first, "Plan", text="1. do it")
    first.item("custom_tool_call", name="exec", call_id="x", input="await tools.exec_command({})")
    completed(first, "CommandExecution", command=["bash", "-lc", "cat a.md"], cwd="file:///my%20dir")
    completed(first, "FileChange", changes={"/srv/api/b.py": {"type": "add"}}, status="completed").save(machine)
    revert = Codex(history_base={"thread_id": "c1"}).turn("t2").user_item("try again")
    completed(revert, "UserMessage", content=[{"type": "text", "text": "try again"}])
    revert.save(machine, first.path.replace("00-c1.jsonl", "30-c1_r2.jsonl"))
    assert machine.ingest()["threads"] == 1
    assert [text for _, text in machine.said("c1", "--mode", "chat")] == ["plan it", "1. do it", "try again"]
    assert machine.files("c1") == {"/srv/api/b.py": {"write": 1}, "/my dir/a.md": {"read": 1}}
    assert len(machine.json("export", "c1", "--format", "original", "--to", machine.home / "out")["files"]) == 2


def test_tokens_are_comparable_and_a_forks_replay_is_not_counted(machine):
    parent = (
        Codex(PARENT)
        .turn("019d0001-0000")
        .user("walrus question")
        .reply("walrus answer")
        .event("token_count", info=None)
    )
    parent.tokens(40)
    parent.records.append(parent.records[-1])
    parent.save(machine)
    source = {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}
    fork = Codex(CHILD, "2026-04-02T09:00:00", forked_from_id=PARENT, source=source)
    fork.records += [record | {"timestamp": fork.now()} for record in parent.records]
    fork.total = parent.total
    fork.turn("019d0003-0000").user("review it").reply("reviewed").tokens(2).save(machine)
    machine.ingest()
    assert [machine.tokens("codex", f"{kind}_tokens") for kind in ("input", "cache_read", "output")] == [40, 60, 42]
    assert machine.found("walrus") == [PARENT]
    assert machine.found("walrus", "--thread-id", CHILD) == [CHILD]
    assert machine.thread(CHILD)["title"] == "review it"
    assert machine.said(CHILD, "--mode", "chat") == [("system", "review it"), ("assistant", "reviewed")]
    assert [event["inherited"] for event in machine.events(CHILD)] == [True, True, False, False]
    assert machine.thread(CHILD)["parent_id"] == machine.thread(PARENT)["thread_id"]
    assert machine.found("review", "--content-type", "user") == []


def test_patches_name_their_files_in_every_spelling(machine):
    rollout = Codex().user("go").item("custom_tool_call", name="apply_patch", call_id="a", input=PATCH)
    rollout.item("function_call", name="apply_patch", call_id="b", arguments=json.dumps({"input": PATCH}))
    rollout.item("local_shell_call", call_id="c", action={"command": ["apply_patch", PATCH]})
    rollout.shell(f"apply_patch <<'EOF'\n{PATCH}\nEOF")
    rollout.item("custom_tool_call", name="apply_patch", call_id="d", input="*** Update File: failed.py")
    rollout.item("custom_tool_call_output", call_id="d", output="apply_patch verification failed").save(machine)
    machine.ingest()
    assert machine.files("c1") == {
        "/docs/n.md": {"write": 4},
        "/srv/api/src/a.py": {"delete": 4},
        "/srv/api/src/b.py": {"write": 4},
        "/srv/api/failed.py": {"run": 1},
    }


def test_titles_compression_and_codex_home(machine):
    machine.env["CODEX_HOME"] = str(machine.home / "elsewhere")
    rollout = Codex().user("prompt").event("thread_name_updated", thread_name="Named inside")
    path = rollout.path.replace(".codex", "elsewhere")
    rollout.save(machine, path)
    machine.write(f"{path}.zst", zstandard.compress(bytes(rollout))[:20])
    machine.write(f"{path}.tmp", "rubbish")
    machine.ingest()
    assert machine.thread("c1")["title"] == "Named inside"
    machine.write(
        "elsewhere/session_index.jsonl", jsonl([{"id": "c1", "thread_name": name} for name in ("Old", "New")])
    )
    assert machine.ingest()["threads"] == 1
    assert machine.thread("c1")["title"] == "New"
    assert machine.problems() == []


def test_prompts_are_matched_with_their_marks_in_any_grouping(machine):
    rollout = Codex().user_item("one").user_item("two").event("user_message", message="one")
    rollout.event("user_message", message="two").user_item("Warning: use the tool").shell("ls").save(machine)
    machine.ingest()
    assert machine.said("c1")[:3] == [("user", "one"), ("user", "two"), ("system", "Warning: use the tool")]


def test_it_conforms(machine):
    Codex().user("rename it").reply("renamed").save(machine)
    machine.conforms("codex", {"c1": {"user": "rename it", "assistant": "renamed"}})
    assert machine.thread("c1")["resume"] == "cd /srv/api && codex resume c1"


def abandoned(machine):
    return [event["text"] for event in machine.events("c1") if event["standing"]]


def test_a_rollback_abandons_the_turns_that_it_undid(machine):
    rollout = Codex().user("one").reply("first").user("two").user_item("a hint that nobody typed").reply("second")
    rollout.save(machine)
    machine.ingest()
    rollout.event("thread_rolled_back", num_turns=1).user("three").reply("third").save(machine)
    machine.ingest()
    assert abandoned(machine) == ["two", "a hint that nobody typed", "second"]
    rollout.event("thread_rolled_back", num_turns=2).user("four").save(machine)
    machine.ingest()
    assert [event["text"] for event in machine.events("c1", "--mode", "chat") if not event["standing"]] == ["four"]


def test_a_revert_abandons_what_lies_past_its_base(machine):
    first = Codex().user("one").reply("first")
    kept = len(first.records)
    first.user("two").reply("second")
    first.records = [record | {"ordinal": ordinal} for ordinal, record in enumerate(first.records)]
    first.save(machine)
    revert = Codex(history_base={"thread_id": "c1", "end_ordinal_exclusive": kept}).turn("t3").user("three")
    revert.save(machine, first.path.replace("00-c1.jsonl", "30-c1_r2.jsonl"))
    machine.ingest()
    assert abandoned(machine) == ["two", "second"]


def test_wrappers_are_taken_off_and_a_plan_shows_once(machine):
    rollout = Codex().user("\n# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request:\nwhat is this?")
    rollout.user_item(
        "<user_shell_command>\n<command>\npwd\n</command>\n<result>\n/srv\n</result>\n</user_shell_command>"
    )
    rollout.user("Background\n## My request:\nplan it").event(
        "item_completed", item={"type": "Plan", "text": "1. go\n"}
    )
    rollout.reply("<proposed_plan>\n1. go\n</proposed_plan>").save(machine)
    source = {"subagent": {"other": "guardian"}}
    Codex("guard", source=source, parent_thread_id="c1").user("may it?").reply("allow").save(machine)
    machine.ingest()
    assert machine.said("c1", "--mode", "chat") == [
        ("user", "what is this?"),
        ("user", "!pwd"),
        ("user", "Background\n## My request:\nplan it"),
        ("assistant", "1. go"),
    ]
    assert machine.found("") == ["c1"]


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Script failed\nWall time 0.1 seconds\nOutput:\n", True),
        ("collab spawn failed: too many agents", True),
        ("failed to parse function arguments: missing field", True),
        ("unsupported call: teleport", True),
        ("exec command rejected by user", True),
        ("Plan updated", False),
        ("Wall time: 1 seconds\nProcess exited with code 0\nOutput:\nlogin failed: as expected", False),
    ],
)
def test_a_call_that_codex_refused_is_a_failure(output, failed):
    assert calls.output({"call_id": "a", "output": output}).failed is failed


def test_a_fork_is_restored_with_the_files_that_it_points_at(machine):
    paths = [Codex("root").user("one").save(machine)]
    for parent, child in (("root", "fork"), ("fork", "twig")):
        paths.append(Codex(child, forked_from_id=parent, history_base={"thread_id": parent}).user(child).save(machine))
    machine.ingest()
    for path in paths:
        path.unlink()
    assert sorted(machine.json("resume", "twig", "--restore")["restored"]) == sorted(map(str, paths))


def test_an_archived_session_is_unarchived_and_not_copied(machine):
    rollout = Codex().user("one")
    rollout.save(machine, f".codex/archived_sessions/{rollout.path.rpartition('/')[2]}")
    machine.ingest()
    command = machine.json("resume", "c1", "--restore")["command"]
    assert command == "cd /srv/api && codex unarchive c1 && codex resume c1"
    assert not (machine.home / ".codex/sessions").exists()
