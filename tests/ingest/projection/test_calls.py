"""Each call is paired with its result, however the records arrive."""

import json

import pytest

from conversations import index
from conversations.models import Call
from tests.transcripts import Claude, Codex

SCRIPT = "cat > job.yml <<END\ndescription: nightly\nEND"


def parallel_calls():
    session = Claude().user("check it")
    for name, command in [("a", "make lint"), ("b", SCRIPT), ("c", "make serve")]:
        session.reply({"type": "tool_use", "id": name, "name": "Bash", "input": {"command": command, "timeout": 9}})
    session.user([{"type": "tool_result", "tool_use_id": "b", "content": ""}])
    session.user([{"type": "tool_result", "tool_use_id": "a", "content": "2 errors", "is_error": True}])
    return session.tool("Read", {"file_path": "/srv/shop/a.py"}, "pass")


def slow_command():
    session = Codex().user("test it")
    steps = [
        ("exec_command", {"cmd": "go test", "workdir": "web"}, "running with session ID 7", "building"),
        ("write_stdin", {"session_id": 7}, "running with session ID 7", ""),
        ("write_stdin", {"session_id": 7}, "exited with code 1", "broken"),
    ]
    for number, (tool, arguments, state, output) in enumerate(steps):
        session.item("function_call", name=tool, call_id=f"c{number}", arguments=json.dumps(arguments))
        session.item("function_call_output", call_id=f"c{number}", output=f"Process {state}\nOutput:\n{output}")
    return session


def described(calls):
    return [
        (call.command, call.directory, call.outcome, call.duration_ms, [output.text for output in call.outputs()])
        for call in calls.order_by("pk")
    ]


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        (
            parallel_calls(),
            [
                ("make lint", "/srv/shop", "failed", 4000, ["2 errors"]),
                (SCRIPT, "/srv/shop", "worked", 2000, []),
                ("make serve", "/srv/shop", "no result", None, []),
                ("", "/srv/shop", "worked", 1000, ["pass"]),
            ],
        ),
        (slow_command(), [("go test", "/srv/api/web", "failed", 5000, ["building", "broken\n[exit code 1]"])]),
    ],
)
def test_a_growing_session_and_a_rebuild_pair_calls_alike(machine, session, expected):
    lines = bytes(session).splitlines(keepends=True)
    for count in (3, 5, 6, len(lines)):
        machine.write(session.path, b"".join(lines[:count]))
        machine.ingest()
    with index.reading():
        assert described(Call.objects.filter(continues=None)) == expected
    machine.run("reindex")
    with index.reading():
        assert described(Call.objects.filter(continues=None)) == expected
