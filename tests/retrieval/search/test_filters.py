import json
import os
import pty
from datetime import UTC, datetime, timedelta

import pytest

from tests.transcripts import Claude, Codex


@pytest.fixture
def archive(machine):
    shop = Claude("shop", "2026-03-01T10:00:00").chat("walrus prompt", "narwhal reply")
    shop.reply({"type": "thinking", "thinking": "orca thought"}).tool("Bash", {"command": "seal"}, "otter").save(
        machine
    )
    Claude("web", "2026-03-05T23:30:00", "/srv/shop/web", gitBranch="ui").chat("hello", "walrus").save(machine)
    Claude("shopping", "2026-03-09T10:00:00", "/srv/shopping").user("walrus").save(machine)
    Claude("a", "2026-03-10T10:00:00").chat("task", "walrus").save(
        machine, ".claude/projects/-p/shop/subagents/agent-a.jsonl"
    )
    Codex("api").turn("t").user("walrus").reply("done").save(machine)
    machine.ingest()
    return machine


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--source codex", "api"),
        ("--source codex,claude-code --agents exclude", "api shop shopping web"),
        ("--agents only", "agent-a"),
        ("--types system", "agent-a"),
        ("--cwd /srv/shop --types conversation", "shop web"),
        ("--project shopping", "shopping"),
        ("--branch ui", "web"),
        ("--model gpt-5", "api"),
        ("--since 2026-03-05 --until 2026-03-09", "shopping web"),
        ("--until 2026-03-01T10:00:00Z", "shop"),
        ("--thread-id web", "web"),
        ("--tag anything", ""),
    ],
)
@pytest.mark.parametrize("query", ["walrus", ""])
def test_thread_filters(archive, query, flags, expected):
    assert sorted(archive.found(query, *flags.split())) == expected.split()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--content-type user", {"user"}),
        ("--content-type text,thinking", {"assistant", "thinking"}),
        ("--content-type title", {"title"}),
        ("--exclude-content-type user,assistant,thinking,title", {"tool", "tool_result"}),
        ("--tool-name bash --content-type tool_result", {"tool_result"}),
        ("--startswith Orca", {"thinking"}),
        ("--since 2026-03-01T10:00:04", {"tool_result"}),
    ],
)
def test_event_filters(archive, flags, expected):
    (result,) = archive.search("prompt narwhal orca seal otter", *flags.split())["results"]
    assert {hit["kind"] for hit in result["hits"]} == expected


def test_days_are_the_users_local_days(archive):
    archive.env["TZ"] = "Asia/Tokyo"
    assert archive.found("walrus", "--since", "2026-03-06", "--until", "2026-03-06") == ["web"]
    assert "2026-03-06" in archive.run("search", "hello").out


def test_ages_and_named_days(machine):
    now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    for name, days in (("now", 0), ("yesterday", 1), ("old", 10)):
        Claude(name, (now - timedelta(days)).isoformat()).user("walrus").save(machine)
    machine.ingest()
    assert machine.found("", "--since", "2h") == ["now"]
    assert machine.found("", "--since", "yesterday") == ["now", "yesterday"]
    assert machine.found("", "--until", "1w") == ["old"]


def test_pages_and_orders(archive):
    pages = [archive.search("walrus", "--limit", 2, "--page", page) for page in (1, 2, 3, 4)]
    assert [(len(page["results"]), page["more"]) for page in pages] == [(2, True), (2, True), (1, False), (0, False)]
    assert [result["session_id"] for page in pages for result in page["results"]] == archive.found("walrus")
    oldest = ["shop", "web", "shopping", "agent-a", "api"]
    assert archive.found("walrus", "--sort", "oldest") == archive.found("", "--sort", "oldest") == oldest
    assert archive.found("walrus", "--sort", "newest") == archive.found("") == oldest[::-1]


def test_the_json_contract(archive):
    answer = archive.search("narwhal")
    assert answer.keys() >= {"results", "page", "more", "notices"}
    (result,) = answer["results"]
    assert result.keys() >= {
        "thread_id",
        "source",
        "session_id",
        "parent_id",
        "title",
        "project",
        "branch",
        "started_at",
    }
    assert result["url"].endswith(f"/archive/{result['thread_id']}")
    assert (
        result["hits"][0].items()
        >= {"event": 400, "kind": "assistant", "at": "2026-03-01T10:00:01Z", "snippet": "narwhal reply"}.items()
    )
    links = json.loads(archive.run("search", "narwhal", "--output", "linkable").out)
    assert links == [{"event_id": 400, "thread_id": result["thread_id"], "preview": "narwhal reply"}]
    assert archive.run("search", "walrus", "--output", "count").out.startswith("5 matching events in 5 threads")


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        ("--sort best", "relevance, newest, oldest"),
        ("--content-type prose", "user, assistant"),
        ("--source clod", "claude-code, "),
        ("--since soon", "2h, 7d"),
        ("--limit 0", "at least 1"),
        ("--context-events x", "before:after"),
        ("x" * 5000, "4,000 characters"),
    ],
    ids=range(7),
)
def test_a_wrong_value_is_misuse_and_names_the_right_ones(archive, flags, hint):
    assert hint in archive.run("search", *flags.split(), expect=2).err


def test_an_empty_archive_says_to_ingest_and_creates_nothing(machine):
    assert "threadark ingest" in machine.run("search", "anything").out
    assert "threadark ingest" in machine.run("status").out
    assert not machine.archive.exists()
    machine.ingest()
    assert "threadark ingest" in machine.search("anything")["notices"][-1]


def test_ten_long_hits_fit_the_budget(machine):
    for number in range(12):
        Claude(f"s{number}", cwd=f"/srv/{'p' * 80}").chat(*[f"walrus {number} " + "long words " * 900] * 4).save(
            machine
        )
    machine.ingest()
    text = machine.run("search", "walrus").out
    assert len(text) < 3000
    assert text.count("(2026-03-01") == 10
    assert "[More: page=2]" in text
    assert "more did not fit: raise max_chars" in machine.run("search", "walrus", "--max-chars", 700).out


def at_a_terminal(machine, *arguments):
    ours, theirs = pty.openpty()
    machine.env["TERM"] = "xterm"
    process = machine.start(*arguments, stdout=theirs, stderr=theirs)
    os.close(theirs)
    output = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        try:
            while chunk := terminal.read(4096):
                output += chunk
        except OSError:
            pass  # Linux reports the end of a terminal as an error.
    assert process.wait() == 0
    return output.decode()


def test_only_a_terminal_gets_highlights_and_a_progress_bar(archive):
    assert "\x1b[1;33mnarwhal\x1b[0m reply" in at_a_terminal(archive, "search", "narwhals")
    assert "Reindexing" in at_a_terminal(archive, "reindex")
    assert archive.start("reindex").communicate()[1] == b""
