import json
import shlex
from pathlib import Path

import pytest

from tests.transcripts import Claude, jsonl


def test_a_thread_has_its_project_branch_model_and_every_kind_of_event(machine):
    transcript = Claude(cwd="/home/ann/my.app").raw(type="permission-mode").user("fix the cart")
    transcript.reply({"type": "thinking", "thinking": "which cart?"}).reply({"type": "thinking", "thinking": ""})
    transcript.tool("Edit", {"file_path": "cart.py", "old_string": "a", "new_string": "b"}, "Updated.").reply("Done.")
    transcript.save(machine, ".claude/projects/-home-ann-my-app/s1.jsonl")
    machine.ingest()
    assert machine.said("s1") == [
        ("user", "fix the cart"),
        ("thinking", "which cart?"),
        ("tool", "file_path: cart.py\n@@\n-a\n+b"),
        ("tool_result", "Updated."),
        ("assistant", "Done."),
    ]
    assert [event["tool"] for event in machine.events("s1")] == [None, None, "Edit", "Edit", None]
    thread = machine.thread("s1")
    assert (thread["project"], thread["branch"], thread["model"]) == ("/home/ann/my.app", "main", "claude-opus-4-6")
    assert (thread["title"], thread["started_at"]) == ("fix the cart", "2026-03-01T10:00:01Z")


@pytest.mark.parametrize(
    ("content", "fields", "kind"),
    [
        ("Summary of the work", {"isCompactSummary": True}, "summary"),
        ("Expanded skill", {"isMeta": True}, "system"),
        ("<system-reminder>be good</system-reminder>", {}, "system"),
        ("<user-prompt-submit-hook>hook says</user-prompt-submit-hook>", {}, "system"),
        ("<task-notification>done</task-notification>\nRead the output file.", {}, "system"),
        ('<teammate-message teammate_id="a">hi</teammate-message>', {}, "system"),
        ("<local-command-stdout>\x1b[1mbye\x1b[0m</local-command-stdout>", {}, "system"),
        ("<bash-stdout>files</bash-stdout><bash-stderr></bash-stderr>", {}, "tool_result"),
        ("[Request interrupted by user for tool use]", {}, "system"),
    ],
)
def test_what_nobody_typed_is_not_a_prompt_or_a_title(machine, content, fields, kind):
    Claude().user(content, **fields).user("the real prompt").save(machine)
    machine.ingest()
    assert {kind for kind, _ in machine.said("s1")[:-1]} == {kind}
    assert machine.thread("s1")["title"] == "the real prompt"


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ("<ide_selection>lines 1-3</ide_selection> explain this", "explain this"),
        ("go on<system-reminder>todo list</system-reminder>", "go on"),
        ("<command-args>the auth flow</command-args><command-name>/review</command-name>", "/review the auth flow"),
        ("<bash-input>ls -l</bash-input>", "!ls -l"),
        *(
            (text, text)
            for text in ("parse <command-args>x</command-args>", "why `<system-reminder>x</system-reminder>`?")
        ),
        ("what does <system-reminder> mean?", "what does <system-reminder> mean?"),
        ([{"type": "image", "source": {"data": "QUJD"}}, {"type": "text", "text": "see"}], "[image]\n\nsee"),
    ],
)
def test_typed_words_are_taken_out_of_their_wrapping(machine, content, typed):
    Claude().user(content).save(machine)
    machine.ingest()
    assert machine.said("s1", "--mode", "user") == [("user", typed)]


def test_answers_and_refusals_are_the_users_words(machine):
    transcript = Claude().user("go")
    transcript.tool(
        "AskUserQuestion", {}, "answered", toolUseResult={"questions": [], "answers": {"Which?": "Postgres"}}
    )
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nuse uv"
    transcript.tool("Bash", {"command": "pip install x"}, refusal, failed=True, toolUseResult="Error").save(machine)
    machine.ingest()
    assert [text for _, text in machine.said("s1", "--mode", "user")] == ["go", "Postgres", "use uv"]


@pytest.mark.parametrize("also_delivered", [None, "at once", "later"])
def test_a_queued_prompt_is_a_user_event_once(machine, also_delivered):
    transcript = Claude().user("start").raw(type="queue-operation", operation="enqueue", content="and lint")
    transcript.line("attachment", attachment={"type": "queued_command", "prompt": "and lint", "commandMode": "prompt"})
    transcript.line(
        "attachment", attachment={"type": "queued_command", "prompt": "<task-notification>x</task-notification>"}
    )
    if also_delivered == "at once":
        transcript.user("and lint")
    elif also_delivered:
        transcript.reply("busy").user("and lint", promptSource="queued")
    transcript.reply("ok").user("and lint").save(machine)
    machine.ingest()
    assert [text for _, text in machine.said("s1", "--mode", "user")] == ["start", "and lint", "and lint"]


def test_spilled_output_is_read_from_the_sessions_own_folder_only(machine):
    def wrapper(path):
        return f"<persisted-output>\nOutput too large. Full output saved to: {path}\n\nPreview: …</persisted-output>"

    outside = machine.write("private.txt", "outsider")
    transcript = Claude().user("go").tool("Bash", {}, wrapper("/elsewhere/b7.txt")).tool("Bash", {}, wrapper(outside))
    transcript.save(machine)
    side = machine.write(f"{transcript.folder}/s1/tool-results/b7.txt", b"deep walrus \xff\r\n")
    machine.write(f"{transcript.folder}/s1/tool-results/unnamed.txt", "lone narwhal")
    (side.parent / "private.txt").symlink_to(outside)
    machine.ingest()
    assert machine.said("s1")[2] == ("tool_result", "deep walrus \ufffd\n")
    assert machine.found("walrus AND narwhal") == ["s1"]
    assert b"outsider" not in b"".join(machine.truth().values())
    files = machine.json("export", "s1", "--format", "original", "--to", machine.home / "out")["files"]
    for file in map(Path, files):
        assert file.read_bytes() == (machine.home / ".claude" / file.relative_to(machine.home / "out")).read_bytes()
    assert len(files) == 3


def test_a_reply_over_several_lines_keeps_every_block_and_counts_once_across_forks(machine):
    transcript = Claude().user("go").reply("first block", "m", output=1).reply("second block", "m", output=88)
    transcript.line("system", subtype="compact_boundary", content="Conversation compacted")
    transcript.records += [record | {"uuid": f"fresh-{record['uuid']}"} for record in transcript.records[1:3]]
    transcript.reply("API Error", model="<synthetic>", output=5).save(machine)
    transcript.fork("s2").reply("only in the fork", output=12).save(machine)
    machine.ingest()
    assert [text for _, text in machine.said("s1", "--mode", "chat")] == ["go", "first block", "second block"]
    assert machine.tokens("claude-code") == 100
    assert machine.tokens("claude-code", "cache_read_tokens") == 200
    assert machine.thread("s1")["model"] == "claude-opus-4-6"


def test_titles_follow_their_order_of_preference_across_files(machine):
    transcript = Claude().user("<command-name>/clear</command-name>").chat("first prompt", "reply")
    other = f"{transcript.folder}/summaries.jsonl"
    steps = [
        ("first prompt", lambda: None),
        (
            "Summed up",
            lambda: machine.write(other, jsonl([{"type": "summary", "summary": "Summed up", "leafUuid": "s1-2"}])),
        ),
        ("Chosen", lambda: transcript.raw(type="custom-title", customTitle="Chosen")),
        ("Chosen", lambda: transcript.raw(type="ai-title", aiTitle="Guessed")),
    ]
    for title, step in steps:
        step()
        transcript.save(machine)
        assert machine.ingest()["threads"] == 1
        assert machine.thread("s1")["title"] == title
    assert machine.found("chosen", "--content-type", "title") == ["s1"]
    assert machine.found("summed") == []
    assert len(list(machine.archive.glob("truth/shared/claude-code/*"))) == 1


def test_sub_agents_of_every_layout_are_threads_with_a_parent(machine):
    main = Claude().user("delegate")
    main.user("task one", isSidechain=True, parentUuid=None).user("task two", isSidechain=True, parentUuid=None)
    main.reply("inline one", isSidechain=True, parentUuid="s1-1").reply(
        "inline two", isSidechain=True, parentUuid="s1-2"
    )
    main.save(machine)
    places = {"beside": "", "nested": "s1/subagents/", "workflow": "s1/subagents/workflows/w/"}
    for name, folder in places.items():
        Claude(name, sessionId="s1", isSidechain=True).chat("task", name).save(
            machine, f"{main.folder}/{folder}agent-{name}.jsonl"
        )
    machine.write(f"{main.folder}/s1/subagents/agent-nested.meta.json", json.dumps({"description": "Look around"}))
    machine.write(f"{main.folder}/s1/subagents/workflows/w/journal.jsonl", jsonl([{"type": "started"}]))
    machine.write(f"{main.folder}/empty.jsonl", "")
    assert machine.ingest()["threads"] == 6
    children = machine.search("", "--agents", "only")["results"]
    assert {child["parent_id"] for child in children} == {machine.thread("s1")["thread_id"]}
    assert machine.said("agent-s1-2") == [("system", "task two"), ("assistant", "inline two")]
    assert machine.said("s1", "--mode", "chat") == [("user", "delegate")]
    assert machine.thread("agent-nested")["title"] == "Look around"
    assert machine.tokens("claude-code") == 50


def test_the_same_agent_id_under_two_absent_parents_is_two_threads(machine):
    for parent in ("p1", "p2"):
        Claude(parent).chat("task", "done").save(machine, f".claude/projects/-p/{parent}/subagents/agent-a.jsonl")
    assert machine.ingest()["threads"] == 2
    assert machine.run("read", "agent-a", expect=1).err.count("claude-code") == 2


def test_the_store_follows_claude_config_dir_and_credentials_are_left_alone(machine):
    Claude("moved").user("hello").save(machine, "work/claude/projects/-p/moved.jsonl")
    machine.write("work/claude/.credentials.json", "hunter2")
    Claude("default").user("hello").save(machine)
    machine.env["CLAUDE_CONFIG_DIR"] = str(machine.home / "work/claude")
    machine.ingest()
    assert machine.found("hello") == ["moved"]
    assert b"hunter2" not in b"".join(machine.truth().values())


def test_it_conforms(machine):
    Claude(cwd="/srv/it's here").chat("rename it", "renamed").save(machine)
    machine.conforms("claude-code", {"s1": {"user": "rename it", "assistant": "renamed"}})
    assert shlex.split(machine.thread("s1")["resume"]) == ["cd", "/srv/it's here", "&&", "claude", "--resume", "s1"]
