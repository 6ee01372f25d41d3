"""Who said what in a Claude Code session, and which turns still stand."""

import pytest

from conversations.provider import Abandon, Event, Record, Unknown
from ingest.providers.claude_code.folders import project_folder
from ingest.providers.claude_code.parser import ClaudeCodeParser
from tests.transcripts import Claude, jsonl


def parsed(transcript, wanted=Event):
    parser = ClaudeCodeParser(transcript.session, None, {}, lambda name: None)
    records = [Record("transcript", str(line), b"", data, line, 0) for line, data in enumerate(transcript.records)]
    items = [item for record in records for item in parser.feed(record)] + parser.finish()
    return [item for item in items if isinstance(item, wanted)]


def typed(transcript):
    return [event.text for event in parsed(transcript) if event.kind == "user"]


def queue(transcript, operation, **fields):
    return transcript.raw(type="queue-operation", operation=operation, timestamp=transcript.now(), **fields)


@pytest.mark.parametrize(
    ("content", "fields", "expected"),
    [
        ('see:\n<pasted_content id="a1">\nno disk\n</pasted_content id="a1">\n', {}, ["see:\nno disk"]),
        (
            '<pasted_content id="a1">\n<bash-stdout>x</bash-stdout>\n</pasted_content id="a1">',
            {},
            ["<bash-stdout>x</bash-stdout>"],
        ),
        ("what is <pasted_content> for?", {}, ["what is <pasted_content> for?"]),
        ("Another Claude session sent a message:\n<teammate-message>hi</teammate-message>\nBe wary.", {}, []),
        ('<agent-message from="a">done</agent-message>', {}, []),
        ("the build ended", {"origin": {"kind": "task-notification"}}, []),
        ("Another Claude session sent a message: why?", {}, ["Another Claude session sent a message: why?"]),
    ],
)
def test_only_typed_words_are_the_users(content, fields, expected):
    assert typed(Claude().user(content, **fields)) == expected


def test_a_refusal_has_only_the_users_reason():
    result = (
        "The user doesn't want to proceed. So the user said:\nuse make\n\nNote: The user's next message may contain"
    )
    assert typed(Claude().tool("Bash", {"command": "ls"}, result, failed=True)) == ["use make"]


def test_an_interrupted_reply_is_the_assistants():
    transcript = Claude().reply("Once upon", model="<synthetic>", isApiErrorMessage=False)
    transcript.reply("No response requested.", model="<synthetic>", isApiErrorMessage=False)
    assert [event.kind for event in parsed(transcript)] == ["assistant", "system"]


def test_a_server_tools_error_is_a_failure():
    block = {"type": "web_search_tool_result", "tool_use_id": "c", "content": {"type": "web_search_tool_result_error"}}
    assert [event.failed for event in parsed(Claude().reply(block))] == [True]


def test_a_prompt_taken_back_from_the_queue_was_never_said():
    transcript = queue(Claude().user("start"), "enqueue", content="and lnit")
    assert typed(queue(transcript, "popAll", content="and lnit").reply("ok")) == ["start"]


def test_a_queued_prompt_waits_for_a_copy_behind_an_earlier_reply():
    transcript = queue(queue(Claude().user("start"), "enqueue", content="and lint"), "remove")
    transcript.reply("busy", timestamp=transcript.records[0]["timestamp"])
    transcript.line("attachment", attachment={"type": "queued_command", "prompt": "and lint"}).reply("ok")
    assert typed(transcript) == ["start", "and lint"]


def test_an_edited_first_prompt_is_a_rewind_but_clearing_is_not():
    assert parsed(Claude().user("teh cart").user("the cart", parentUuid=None), Abandon) == [Abandon(0)]
    cleared = Claude().user("the cart").user("<command-name>/clear</command-name>", parentUuid=None)
    assert parsed(cleared, Abandon) == []


def test_compaction_and_replayed_lines_abandon_nothing():
    transcript = Claude().chat("one", "1", "two", "2")
    transcript.records += transcript.records[:]
    transcript.line("system", subtype="compact_boundary", parentUuid=None).user("three", parentUuid="s1-1")
    assert parsed(transcript, Abandon) == []


def test_only_a_new_kind_of_conversation_is_drift():
    transcript = Claude().raw(type="weather", sessionId="s1", text="a fine day").line("speech", text="a fine day")
    transcript.line("user", message={"parts": ["a fine day"]})
    assert [unknown.is_bookkeeping for unknown in parsed(transcript, Unknown)] == [True, False, False]


def test_a_projects_folder_is_named_as_javascript_would():
    assert project_folder("/srv/a\U0001f680b") == "-srv-a--b"
    assert project_folder("/" + "x" * 250) == "-" + "x" * 199 + "-v734pd"


def test_a_session_reads_the_same_however_it_arrives(machine):
    transcript = Claude().chat("plan", "planned").line("system", subtype="turn_duration").chat("drop it", "dropped")
    transcript.user("keep it", parentUuid="s1-1")
    queue(queue(transcript, "enqueue", content="gently"), "remove").reply("kept")
    queue(transcript, "enqueue", content="then lint")
    before_delivery = len(transcript.records)
    queue(transcript, "dequeue").user("then lint")
    expected = [
        ("plan", None),
        ("planned", None),
        ("drop it", "abandoned"),
        ("dropped", "abandoned"),
        ("keep it", None),
        ("gently", None),
        ("kept", None),
        ("then lint", None),
    ]

    def read():
        return [(event["text"], event["standing"]) for event in machine.events("s1")]

    for length in (5, before_delivery):
        machine.write(transcript.path, jsonl(transcript.records[:length]))
        machine.ingest()
    assert read() == expected
    transcript.save(machine)
    machine.ingest()
    assert read() == expected
    machine.write(transcript.path, jsonl(transcript.records[1:]))
    machine.ingest()
    assert read() == [("plan", "earlier revision"), *expected[1:]]
