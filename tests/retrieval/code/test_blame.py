import pytest

from conversations import access
from conversations.lib.errors import ForbiddenError
from ops.mcp import tools
from tests.repository import Repository
from tests.transcripts import Claude, Codex


def writers(machine, location):
    return [
        (blamed["start"], blamed["end"], blamed["writer"] and blamed["writer"]["thread"]["session_id"])
        for blamed in machine.json("blame", location)["ranges"]
    ]


def test_each_line_goes_to_its_writer_and_never_to_a_reader_or_a_failed_edit(shop):
    assert writers(shop.machine, shop.path / "cart.js:1-14") == [
        (1, 4, "creator"),
        (5, 8, "writer"),
        (9, 11, None),
        (12, 14, "patcher"),
    ]


def test_a_lone_brace_is_told_by_its_neighbours_and_comes_with_its_reasons(shop):
    (blamed,) = shop.machine.json("blame", "cart.js:8", "--repo", shop.path)["ranges"]
    writer = blamed["writer"]
    assert blamed["confidence"] == "sure"
    assert blamed["commit"] == shop.git("rev-parse", "HEAD~1").strip()
    assert [writer[name]["text"] for name in ("earlier_prompt", "prompt", "explanation", "conclusion")] == [
        "the tax on an invoice is a cent off, please mend it",
        "yes",
        "Rounding half to even removes the bias.",
        "Tax is now rounded once.",
    ]
    events = {event["event"]: event["text"] for event in shop.machine.events("writer")}
    assert "+function taxOf" in events[writer["event"]]


LINE = "retry_limit = settings.get('retries', 3)"


def by_claude(tool, **arguments):
    return Claude("author").user("go").tool(tool, arguments)


def by_codex_script():
    script = f'await tools.apply_patch("*** Begin Patch\\n*** Add File: a.py\\n+{LINE}\\n*** End Patch")'
    transcript = Codex("author").user("go").item("custom_tool_call", name="exec", call_id="script", input=script)
    change = {"type": "FileChange", "id": "change", "changes": {"/srv/api/a.py": {"type": "add"}}}
    return transcript.event("item_completed", item=change)


@pytest.mark.parametrize(
    ("transcript", "confidence"),
    [
        (by_claude("Bash", command=f"cat > a.py <<'END'\n{LINE}\nEND"), "sure"),
        (by_claude("Bash", command=f"python3 - <<'END'\nopen('a.py', 'w').write('''\n{LINE}\n''')\nEND"), "likely"),
        (by_claude("Bash", command=f'grep "{LINE}" a.py'), "unknown"),
        (by_claude("MultiEdit", file_path="a.py", edits=[{"old_string": "pass", "new_string": LINE}]), "sure"),
        (by_claude("Edit", file_path="a.py", old_string="3", new_string="settings.get('retries', 3)"), "likely"),
        (by_claude("Write", file_path="other.py", content=LINE), "unknown"),
        (by_codex_script(), "sure"),
    ],
)
def test_the_ways_to_write_a_line(machine, transcript, confidence):
    Repository(machine, "new")
    machine.write("new/a.py", f"{LINE}\n")
    transcript.save(machine)
    machine.ingest()
    assert machine.json("blame", machine.home / "new/a.py:1")["ranges"][0]["confidence"] == confidence


def test_aider_has_its_edit_in_its_reply(machine):
    Repository(machine, "new")
    machine.write("new/a.py", f"{LINE}\n")
    reply = f"a.py\n```\n<<<<<<< SEARCH\npass\n=======\n{LINE}\n>>>>>>> REPLACE\n```"
    chat = f"# aider chat started at 2026-03-01 10:00:00\n\n#### retry  \n\n{reply}\n\n> Applied edit to a.py  \n"
    machine.ingest(machine.write("new/.aider.chat.history.md", chat))
    assert machine.json("blame", machine.home / "new/a.py:1")["ranges"][0]["writer"]["prompt"]["text"] == "retry"


@pytest.mark.parametrize(
    ("location", "code", "cause"),
    [
        ("shop/cart.js", 2, "Give a file and a line"),
        ("shop/cart.js:0", 2, "Lines count from 1"),
        ("shop/cart.js:15", 2, "Line 15 is out of range: cart.js has 14 lines"),
        ("shop/logo.png:1", 2, "is a binary file"),
        ("shop/gone.js:1", 1, "There is no file"),
        ("loose.txt:1", 1, "is not in a git work tree"),
    ],
)
def test_bad_input_names_its_cause(shop, location, code, cause):
    shop.machine.write("shop/logo.png", b"\x89PNG\0\0")
    shop.machine.write("loose.txt", "text")
    assert cause in shop.machine.run("blame", shop.machine.home / location, expect=code).err


def test_a_token_reads_nothing_outside_its_projects(shop):
    machine = shop.machine
    mine = Repository(machine, "mine")
    mine.commit("Mine", "2026-03-01T00:00:00", "own.txt")
    (mine.path / "link").symlink_to(shop.path)
    grant = access.Grant("guest", access.READER, (str(mine.path),))
    with machine.active():
        for location in (shop.path / "cart.js:1", mine.path / "link/cart.js:1", mine.path / "../shop/gone.js:1"):
            with pytest.raises(ForbiddenError):
                tools.call("thread_blame", {"location": str(location)}, grant)
        found = tools.call("thread_search", {"commit": "HEAD", "repo": str(mine.path / "link")}, grant)
        allowed = tools.call("thread_blame", {"location": str(mine.path / "own.txt:1")}, grant)
    assert "This token is limited" in found
    assert allowed.startswith("own.txt:1 (commit ")
    assert "Mine" not in allowed
