import json
import subprocess

import pytest

from retrieval.hooks.harnesses import HARNESSES
from tests.harnesses.mock.script import Say
from tests.transcripts import Claude

QUESTION = "Why did we choose the quokka queue for the invoice jobs?"
ANSWER = "We chose the quokka queue for the invoice jobs because it survives a power cut."
ERROR = "ls: cannot access 'generated/ledger-schema': No such file or directory"


@pytest.fixture
def hooked(harness, machine):
    """A harness that only `setup` has wired, in a project with two earlier sessions."""
    if harness.name not in HARNESSES:
        pytest.skip("It has no hooks that can add to the context.")
    project = str(harness.project)
    earlier = Claude("earlier", cwd=project).chat("Which queue should the invoice jobs use?", ANSWER)
    earlier.user("List the schema")
    earlier.tool("Bash", {"command": "ls generated/ledger-schema"}, f"Exit code 2\n{ERROR}", failed=True)
    earlier.tool("Bash", {"command": "make wombat-codegen"})
    earlier.tool("Bash", {"command": "ls generated/ledger-schema"}, "ledger.sql")
    earlier.save(machine)
    latest = Claude("latest", "2026-03-02T10:00:00", cwd=project)
    latest.chat("Rename the numbat module, please", "The numbat module is renamed, and its tests pass.").save(machine)
    machine.json("setup", "--yes", "--no-service", "--no-mcp", "--no-skill")
    machine.write(".threadark/config.toml", "[hooks]\ndeadline_ms = 9000\n")  # The machine may be busy.
    if harness.name == "codex":
        approve_in_codex(harness)
    return harness


def approve_in_codex(codex):
    """Does what the user does in `/hooks`, by the two calls that Codex's own screen makes."""
    command = [codex.package.programs / codex.program, "app-server"]
    with subprocess.Popen(command, env=codex.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def call(method, **params):
            print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
            return next(reply["result"] for reply in map(json.loads, server.stdout) if reply.get("id") == method)

        call("initialize", clientInfo={"name": "test", "version": "1"})
        [listed] = call("hooks/list", cwds=[str(codex.project)])["data"]
        approvals = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listed["hooks"]}
        call("config/batchWrite", edits=[{"keyPath": "hooks.state", "value": approvals, "mergeStrategy": "upsert"}])


def test_earlier_sessions_reach_the_model_unasked_and_are_never_ranked(hooked, machine):
    first, second = hooked.ask(QUESTION, hooked.shell("ls generated/ledger-schema"), Say("As before."))
    log = machine.run("hook", "log").out
    assert "The numbat module is renamed" in first.text, log
    assert "survives a power cut" in first.text, log
    assert "make wombat-codegen" in second.text, log

    machine.ingest()
    assert machine.found("numbat") == ["latest"]
    assert machine.found("survives") == ["earlier"]
    assert machine.found("wombat") == ["earlier"]
    [thread] = [thread for thread in machine.search("")["results"] if thread["session_id"] not in ("earlier", "latest")]
    assert [text for kind, text in machine.said(thread["thread_id"]) if kind == "user"] == [QUESTION]
    [run] = machine.search("", "--commands", "--thread-id", thread["thread_id"])["runs"]
    assert run["outcome"] == "failed"
    assert {run["session_id"] for run in machine.json("hook", "log")["runs"]} == {thread["session_id"]}


def test_a_compacted_session_gets_its_users_words_back(hooked, machine):
    if hooked.name != "claude-code":
        pytest.skip("It cannot be told to compact without a terminal.")
    hooked.ask("Add an export of ledgers. Never touch the dingo tables.", Say("Added."))
    machine.ingest()
    resume = machine.search("dingo")["results"][0]["resume"]
    hooked.ask("/compact", Say("<summary>An export was added.</summary>"), resume=resume)
    [request] = hooked.ask("Go on", Say("Done."), resume=resume)
    assert "> Add an export of ledgers. Never touch the dingo tables." in request.text
