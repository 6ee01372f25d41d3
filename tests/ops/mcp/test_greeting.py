import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.bench.drive import McpClient

# It answers nothing until it is asked for `go`, as a server that is still starting would. Then it answers everything.
SLOW_SERVER = """
import json, sys
from ops.mcp import greeting
folder, words, code, *flags = sys.argv[1:]
greeting.code_stamp.current = lambda: [code]
greeting.start(flags, folder)
requests = []
for line in sys.stdin:
    requests.append(json.loads(line))
    if requests[-1]["method"] == "go":
        break
for request in requests:
    print(json.dumps({"id": request["id"], "result": {"said": words}}), flush=True)
"""


def replies(folder, words, code="1", flags=(), version="a"):
    requests = [{"method": "initialize", "params": {"protocolVersion": version}}, {"method": "tools/list"}]
    requests += [{"method": "tools/call"}, {"method": "tools/list"}, {"method": "go"}]
    lines = "".join(json.dumps(request | {"id": number}) + "\n" for number, request in enumerate(requests))
    command = [sys.executable, "-c", SLOW_SERVER, folder, words, code, *flags]
    output = subprocess.check_output(command, input=lines, text=True, cwd=Path(__file__).parents[3])
    answered = [json.loads(line) for line in output.splitlines()]
    assert [reply["id"] for reply in answered] == [0, 1, 2, 3, 4]
    return [reply["result"]["said"] for reply in answered]


def test_only_the_handshake_is_answered_from_the_last_one(tmp_path):
    assert replies(tmp_path, "first") == ["first"] * 5
    assert replies(tmp_path, "second") == ["first", "first", "second", "second", "second"]
    assert replies(tmp_path, "third")[:2] == ["second", "second"]


def test_other_code_flags_or_requests_wait_for_the_server(tmp_path):
    replies(tmp_path, "old")
    assert replies(tmp_path, "new", flags=["--write"]) == ["new"] * 5
    assert replies(tmp_path, "new", version="b") == ["new"] * 5
    assert replies(tmp_path, "new", code="2") == ["new"] * 5


def test_a_damaged_memory_is_passed_over(tmp_path):
    replies(tmp_path, "old")
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:-5])
    assert replies(tmp_path, "new") == ["new"] * 5


@contextmanager
def connected(machine):
    with machine.start("mcp", stdin=subprocess.PIPE, text=True) as process:
        yield McpClient(process)
        process.stdin.close()
        assert (process.stdout.read(), process.stderr.read(), process.wait()) == ("", "", 0)


def test_the_real_server_gives_the_same_answers_after_an_early_handshake(machine):
    answers = []
    for _ in range(2):
        with connected(machine) as client:
            answers.append((client.request("tools/list"), client.call("thread_search", query="anything")))
    assert answers[0] == answers[1]
    assert "The archive is empty" in answers[1][1]
