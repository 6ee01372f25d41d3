import pytest

from tests.harnesses.mock.script import Say, Usage
from tests.transcripts import Claude


def only_thread(machine):
    machine.ingest()
    [thread] = machine.search("")["results"]
    return thread


def test_a_conversation_is_read_as_it_happened(harness, machine, mock_model):
    harness.ask(
        "Which queue should we use?",
        harness.shell("expr 6000 + 42"),
        harness.shell("ls no-such-folder"),
        Say("The quokka queue, because it is durable."),
    )
    harness.ask("And for the cache?", Say("The wombat cache."), resume=only_thread(machine)["resume"])

    thread = only_thread(machine)
    assert thread["source"] == harness.source
    assert thread["project"] == str(harness.project)

    events = machine.said(thread["thread_id"])
    assert [(kind, text) for kind, text in events if kind in ("user", "assistant")] == [
        ("user", "Which queue should we use?"),
        ("assistant", "The quokka queue, because it is durable."),
        ("user", "And for the cache?"),
        ("assistant", "The wombat cache."),
    ]
    work = [(kind, text) for kind, text in events if kind.startswith("tool")]
    assert [kind for kind, _ in work] == ["tool", "tool_result", "tool", "tool_result"]
    expected_words = ["expr 6000 + 42", "6042", "ls no-such-folder", "No such file or directory"]
    for (_, text), words in zip(work, expected_words, strict=True):
        assert words in text
    outcomes = {run["command"]: run["outcome"] for run in machine.search("", "--commands")["runs"]}
    assert outcomes == {"expr 6000 + 42": "worked", "ls no-such-folder": "failed"}

    status = machine.json("status")
    [source] = status["sources"]
    assert Usage(source["input_tokens"], source["cache_read_tokens"], source["output_tokens"]) == mock_model.spent
    assert source["unknown_records"] == {}
    assert status["problems"] == []


def test_a_deleted_session_is_restored_and_carries_on(harness, machine):
    harness.ask("Which queue should we use?", harness.shell("expr 6000 + 42"), Say("The quokka queue."))
    thread_id = only_thread(machine)["thread_id"]
    harness.delete_sessions()
    assert machine.json("resume", thread_id)["in_harness"] is False

    machine.env |= harness.env  # Restoring may run the harness's own import.
    command = machine.json("resume", thread_id, "--restore")["command"]
    [request] = harness.ask("Why that one?", Say("It is durable."), resume=command)
    assert "Which queue should we use?" in request.text
    assert "6042" in request.tool_results[0]
    assert "The quokka queue." in request.text

    assert only_thread(machine)["thread_id"] == thread_id
    assert [text for kind, text in machine.said(thread_id) if kind in ("user", "assistant")] == [
        "Which queue should we use?",
        "The quokka queue.",
        "Why that one?",
        "It is durable.",
    ]


def test_setup_lets_the_harness_search_the_archive(harness, machine):
    if not harness.has_setup:
        pytest.skip("`setup` does not connect this harness")
    Claude("earlier").user("We chose the quokka queue, since it survives a power cut.").save(machine)
    report = machine.json("setup", "--yes", "--no-service")
    outcomes = {step["name"]: step["outcome"] for step in report["steps"]}
    assert outcomes[f"mcp:{harness.source}"] == "done"

    calls = harness.threadark_calls("thread_search", query="quokka queue")
    requests = harness.ask("Which queue did we choose?", *calls, Say("The quokka queue."))
    assert "survives a power cut" in requests[-1].tool_results[-1]
