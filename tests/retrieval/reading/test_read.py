import re

import pytest

from tests.transcripts import Claude


@pytest.fixture
def thread(machine):
    transcript = Claude("3f2c-session")
    for turn in range(5):
        transcript.user(f"q{turn}").tool("Read", {"file_path": "/srv/shop/a.py"}, f"out{turn}").reply(f"a{turn}")
    transcript.save(machine)
    machine.ingest()
    return machine.thread("3f2c-session")["thread_id"]


def texts(machine, *arguments):
    return " ".join(event["text"].split(":")[0] for event in machine.json("read", *arguments)["events"])


def continuation(text):
    more = re.search(r"\[More: read again with (.*)\]$", text.rstrip())
    pairs = [pair.split("=") for pair in more[1].split()] if more else None
    return pairs and [
        word for name, value in pairs if name != "thread_id" for word in (f"--{name.replace('_', '-')}", value)
    ]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "q0 a0 q1 a1 q2 a2 q3 a3 q4 a4"),
        ("--mode user", "q0 q1 q2 q3 q4"),
        ("--user-only --offset 3", "q3 q4"),
        ("--mode last", "a4"),
        ("--mode ends", "q0 a0 q4 a4"),
        ("--offset -1 --mode full", "q4 file_path out4 a4"),
        ("--offset -1 --mode full --no-tool-results", "q4 file_path a4"),
        ("--offset 1 --limit 1 --tool-results", "q1 file_path out1 a1"),
        ("--offset 9", ""),
        ("--around-event 1300 --context-turns 0", "q2 out2 a2"),
        ("--around-event 300", "q0 a0 q1 a1"),
        ("--after-event 1500 --limit 2", "a3 q4 a4"),
        ("--summary", "q0 q1 q2 q3 q4"),
    ],
)
def test_each_way_of_choosing_events(machine, thread, flags, expected):
    assert texts(machine, thread, *flags.split()) == expected


def test_next_leads_through_the_whole_thread(machine, thread):
    first = machine.json("read", thread, "--limit", 3, "--mode", "user")
    assert first["next"] == {"thread_id": thread, "mode": "user", "offset": 3, "limit": 3, "output": "json"}
    assert machine.json("read", thread, "--limit", 3, "--offset", 3)["next"] is None


def test_a_thread_is_named_by_id_prefix_or_session(machine, thread):
    assert {machine.thread(name)["thread_id"] for name in (thread, thread[:5].upper(), "3f2c")} == {thread}
    assert "No thread has the id" in machine.run("read", "nope-0", expect=1).err
    assert "has no event 7" in machine.run("read", thread, "--around-event", 7, expect=1).err


@pytest.mark.parametrize("budget", [250, 999, 1200, 0])
@pytest.mark.parametrize("flags", [[], ["--around-event", 400, "--context-turns", 3], ["--offset", -2, "--limit", 1]])
def test_the_budget_holds_and_following_the_footers_reads_everything_once(machine, budget, flags):
    size = 12 if budget else 300
    messages = ["".join(f"<{at}.{word}>" for word in range(size * (10 if at % 3 == 1 else 1))) for at in range(6)]
    Claude().chat(*messages).save(machine)
    machine.ingest()
    read = ""
    arguments = flags
    while arguments is not None:
        text = machine.run("read", "s1", *arguments, "--max-chars", budget).out
        assert len(text) <= (budget or 20_000)
        read += "".join(line for line in text.splitlines() if not line.startswith(("#", "[")) and " · " not in line)
        arguments = continuation(text)
    expected = "".join(messages[2:] if "--offset" in flags else messages)
    assert read == expected or ("--around-event" in flags and read == "".join(messages[1:]))


@pytest.mark.parametrize("budget", [1, 40, 120])
def test_even_a_tiny_budget_holds(machine, thread, budget):
    for arguments in (["read", thread], ["read", thread, "--summary"], ["search", "q1"], ["search"]):
        assert len(machine.run(*arguments, "--max-chars", budget).out) <= budget


def test_a_hit_is_shown_however_long_its_context_is(machine):
    Claude().chat("x " * 30_000, "the needle", "after").save(machine)
    machine.ingest()
    text = machine.run("read", "s1", "--around-event", 400).out
    assert "← match]\nthe needle" in text


def test_a_hit_in_a_long_turn_comes_with_its_prompt_and_conclusion(machine):
    transcript = Claude().user("Why is the build slow?")
    for step in range(60):
        transcript.reply(f"Looking at part {step}.")
        transcript.tool("Bash", {"command": f"cd src\nmake part{step}"}, f"built {step}", failed=step == 32)
    transcript.reply("The cache was off.").user("Turn it on.").reply("It is on.").save(machine)
    machine.ingest()
    events = machine.json("read", "s1", "--mode", "full")["events"]
    hit = next(event["event"] for event in events if event["text"] == "built 30")

    text = machine.run("read", "s1", "--around-event", hit, "--max-chars", 2000).out
    assert "\nWhy is the build slow?\n" in text
    assert "← match]\nbuilt 30\n" in text
    assert "\nThe cache was off.\n" in text
    assert "\nTurn it on.\n" in text
    assert "\nmake part30\n" in text
    assert " Bash (worked): cd src make part31\n" in text
    assert " Bash (failed): cd src make part32\n" in text
    assert "built 31" not in text
    assert re.search(r"\[\d+ events left out\]", text)
    assert text.endswith("with tool output.]\n")
    assert "built 31" in machine.run("read", "s1", "--around-event", hit, "--mode", "full").out


def test_a_huge_hit_is_cut_around_the_query_and_says_where_it_goes_on(machine):
    lines = [f"line {number} of the log" for number in range(2000)]
    lines[1500] = "the disk is full"
    Claude().chat("Show the log.", "\n".join(lines)).save(machine)
    machine.ingest()
    text = machine.run("read", "s1", "--around-event", 400, "--query", "disk full", "--max-chars", 1500).out
    assert "the disk is full" in text
    before_cut, start = re.search(r"(.{10})… \[Cut: around_event=400 from_char=(\d+)\]", text, re.DOTALL).groups()
    rest = machine.json("read", "s1", "--around-event", 400, "--from-char", start)["events"][0]["text"]
    assert "\n".join(lines).endswith(before_cut + rest)


def test_summaries_as_text(machine, thread):
    assert "2. e1100 2026-03-01 10:00 q2" in machine.run("read", thread, "--summary", "toc").out
    assert "/srv/shop/a.py: read ×5 (e2000)" in machine.run("read", thread, "--summary", "files").out
    assert "3 turns left out: read with offset=1" in machine.run("read", thread, "--mode", "ends").out


def test_export_never_overwrites_another_file(machine, thread):
    export = ["export", thread, "--format", "original", "--to", machine.home / "out"]
    target = machine.run(*export).out.strip()
    machine.run(*export)
    mine = machine.write(target, "mine")
    assert "exists and differs" in machine.run(*export, expect=1).err
    assert mine.read_text() == "mine"
    assert "Its revisions are 1 to 1" in machine.run(*export, "--revision", 2, expect=1).err
