from ops.demo.stories import STORIES
from tests.machine import scratch_machine
from tests.server import Server, eventually
from tests.transcripts import Claude, Codex


def test_the_demo_keeps_to_itself_and_leaves_nothing():
    with scratch_machine() as machine:
        Claude("mine").chat("private walrus", "Yes.").save(machine, "elsewhere/projects/-srv-shop/mine.jsonl")
        Codex().turn("t").user("private walrus").save(machine)
        browser = machine.write("browser", '#!/bin/sh\necho "$HOME $CLAUDE_CONFIG_DIR $1" > "$HOME/opened"\n')
        browser.chmod(0o700)
        opened = machine.write("opened", "")
        temporary = machine.home / "tmp"
        store = machine.home / "elsewhere"
        temporary.mkdir()
        machine.env |= {
            "CLAUDE_CONFIG_DIR": str(store),
            "THREADARK_HOME": str(machine.archive),
            "THREADARK_SEMANTIC": "on",
            "BROWSER": str(browser),
            "TMPDIR": str(temporary),
        }
        process = machine.start("serve", "--demo")
        try:
            server = Server(machine, process)
            assert eventually(opened.read_text).split() == [str(machine.home), str(store), server.entrance]
            # The consumer's own sweep, which would also have found the user's stores, takes this in.
            [home] = temporary.glob("threadark-demo-*")
            (home / ".claude/projects/new").mkdir()
            (home / ".claude/projects/new/late.jsonl").write_bytes(bytes(Claude("late").chat("narwhal", "Yes.")))
            eventually(lambda: server.found("narwhal"))
            assert server.found("walrus") == []
            titles = {result["title"] for result in server.request("/api/search?limit=100").json["results"]}
            assert titles >= {story.title for story in STORIES}
            assert server.request("/api/search?query=auth+flow").json["results"][0]["title"] == "Settle the auth flow"
            assert all(memory["evidence"]["quote"] for memory in server.request("/api/memory").json["results"])
            assert len(server.request("/api/commitments").json["commitments"]) == 3
            assert len(server.request("/api/work?project=storefront").json["workstream"]["threads"]) == 2
        finally:
            process.terminate()
            errors = process.communicate(timeout=30)[1]
        assert (process.returncode, errors) == (0, b"")
        assert list(temporary.iterdir()) == []
        assert not machine.archive.exists()
