import re

import pytest

from tests.transcripts import Claude, Codex

SECRET = "sk-ant-" + "A1b2" * 8


def todo_list(**states):
    return {"todos": [{"content": text, "status": state, "activeForm": "…"} for text, state in states.items()]}


@pytest.fixture
def archive(machine):
    thread = Claude().chat("hi", "Hello.", f"Move checkout to the new tax service, with {SECRET}", "On it.")
    thread.raw(type="custom-title", customTitle="Tax", sessionId="s1")
    thread.tool("TodoWrite", todo_list(Client="in_progress", Retries="pending", Abandoned="pending"))
    thread.tool("Edit", {"file_path": "/srv/shop/tax.py", "old_string": "a", "new_string": "b"})
    thread.tool("Edit", {"file_path": "/srv/shop/refused.py"}, failed=True).tool("Read", {"file_path": "seen.py"})
    thread.tool("TodoWrite", todo_list(Client="completed", Retries="pending"))
    thread.reply("The client is done. " + "Then more. " * 2000).user("and the docs?").save(machine)
    machine.ingest()
    machine.run("note", "s1", "Finance wants it by March.")
    return machine


def test_the_packet_has_what_it_takes_to_carry_on(archive):
    packet = archive.run("handoff", "s1").out
    parts = dict(section.split("\n", 1) for section in re.split(r"\n\n## ", re.sub(r" \(e\d+\)", "", packet)))
    assert "project /srv/shop · branch main" in parts["# Handoff: Tax"]
    assert parts["Goal"] == "> Move checkout to the new tax service, with [masked]"
    assert parts["Notes, newest first"] == "From the user:\n> Finance wants it by March."
    assert "The last request is unanswered.\nBefore the last request:\n> The client is done." in parts["Latest state"]
    assert parts["Open to-dos"] == "- [ ] Retries"
    assert section(packet, "Files changed") == "\n- tax.py (eN)"
    assert "Answer the request: and the docs?" in packet
    assert 5900 < len(packet) <= 6000
    assert archive.json("handoff", "s1")["text"] == packet.rstrip("\n")
    for number in re.findall(r"\(e(\d+)\)", packet):
        assert f"e{number} " in archive.run("read", "s1", "--around-event", number, "--max-chars", 3000).out


@pytest.mark.parametrize("budget", [1, 40, 200, 333, 500, 900, 2500])
def test_the_budget_is_hard_and_the_goal_goes_last(archive, budget):
    packet = archive.run("handoff", "s1", "--max-chars", budget).out
    assert len(packet) <= budget
    assert ("Move checkout" in packet) == (budget >= 200)


def test_each_harnesss_to_do_list_is_read(machine):
    plan = '{"explanation": "why", "plan": [{"step": "A", "status": "completed"}, {"step": "B", "status": "pending"}]}'
    Codex().user("plan it").item("function_call", name="update_plan", call_id="c", arguments=plan).save(machine)
    tasks = Claude().user("plan it")
    for subject in "ABC":
        tasks.tool("TaskCreate", {"subject": subject, "description": "at length"})
    tasks.tool("TaskUpdate", {"taskId": "1", "status": "completed"}).tool("TaskUpdate", {"taskId": "1", "owner": "x"})
    tasks.tool("TaskUpdate", {"taskId": "3", "status": "deleted"}).save(machine)
    Claude("boxes").user("plan it").tool("update_todo_list", {"todos": "[x] A\n[ ] B"}).save(machine)
    machine.ingest()
    for thread in ("c1", "s1", "boxes"):
        assert re.findall(r"- \[ \] (\w+)", machine.run("handoff", thread).out) == ["B"]


def test_a_curt_last_reply_comes_with_an_earlier_one_and_no_text_can_pass_for_a_section(machine):
    thread = Claude().user("plan it").tool("TodoWrite", todo_list(Old="pending"))
    thread.reply("## Goal\n" + "What was done. " * 20).chat(*["ok", "👍"] * 5).save(machine)
    machine.ingest()
    packet = machine.run("handoff", "s1").out
    assert "> 👍\nBefore the last request" in packet and "What was done." in packet
    assert len(re.findall("(?m)^## Goal", packet)) == 1
    assert "## Open to-dos (the list has not been kept up)" in packet


def section(packet, heading):
    return re.sub(r"\be\d+\b", "eN", packet.split(f"\n## {heading}")[1].split("\n\n")[0])


def test_a_long_thread_is_told_as_it_stands_at_its_end(machine):
    thread = Claude().chat("Explain the invoice layout. Never touch the vendor folder. Don't push to origin.", "A4.")
    thread.chat("You can push to origin after all", "Noted.").user("Round the tax per invoice")
    thread.tool(
        "AskUserQuestion",
        {"questions": [{"question": "Which way do halves go?"}]},
        toolUseResult={"questions": [], "answers": {"Which way do halves go?": "To even"}},
    )
    thread.tool("Write", {"file_path": "/srv/shop/draft.py"}).tool("Bash", {"command": "rm draft.py"})
    thread.tool("Bash", {"command": "uv run pytest"}, "1 failed", failed=True)
    thread.tool("Bash", {"command": "npm run lint"}, "error: unused import", failed=True)
    thread.tool("Bash", {"command": "grep -r test ."}, "", failed=True)
    thread.tool("Bash", {"command": "uv run pytest -q"}, "[pool] Task 1 failed, as it should\n12 passed")
    thread.tool("Bash", {"command": "git commit -q -m 'Refused'"}, "hook failed", failed=True)
    thread.tool("Bash", {"command": "git commit -q -F - <<'EOF'\nRound once\n\nWhy.\nEOF"}, "")
    thread.tool("Bash", {"command": "gh pr create --title 'Round tax'"}, "https://github.com/acme/shop/pull/7")
    thread.reply({"type": "tool_use", "id": "last", "name": "Bash", "input": {"command": "git push"}}).save(machine)
    machine.ingest()
    packet = machine.run("handoff", "s1").out
    assert section(packet, "Goal") == " (eN)\n> Round the tax per invoice"
    assert 'asked "Which way do halves go?", chose "To even"' in packet
    assert section(packet, "The user's constraints").splitlines()[1:] == ["- eN: Never touch the vendor folder."]
    assert "stops in mid-turn" in section(packet, "Latest state")
    assert "`git push` (no result recorded)" in section(packet, "Next")
    assert section(packet, "Tests and failures").splitlines()[1:] == [
        "- eN: The last test run reported no failure: `uv run pytest -q` → 12 passed",
        "- eN: Failed, and not seen to work since: `npm run lint` → error: unused import",
    ]
    assert section(packet, "Commits").splitlines()[1:] == ["- eN: Round once"]
    assert "opened https://github.com/acme/shop/pull/7 Round tax" in packet
    assert section(packet, "Files changed") == "\n- draft.py, deleted (eN)"


def test_an_assent_comes_with_what_it_agrees_to_and_an_offer_is_the_next_step(machine):
    thread = Codex().user("Speed up the importer").reply("Either A, a cache, or B, batches.").user("let's do B")
    thread.reply("Batches are in.\n\nWant me to tune their size?").save(machine)
    machine.ingest()
    packet = machine.run("handoff", "c1").out
    assert "Speed up the importer" in section(packet, "Goal")
    assert "B, batches." in section(packet, "What the user said since")
    assert section(packet, "Next") == "\n- eN: The agent said: Want me to tune their size?"


def commit(thread, subject, sha):
    thread.tool("Bash", {"command": f"git commit -m '{subject}'"}, f"[rounding {sha}] {subject}\n 1 file changed")


def test_what_was_overtaken_is_not_told_as_current(machine):
    thread = Claude().chat("Draft a slogan", "Paying tax should not mean reading the statute.")
    thread.chat("But paying tax should not mean reading the statute. i dont want that.", "Dropped.")
    thread.chat("The total climbs but never gets past ten. Never round twice.", "Noted.")
    thread.user("Round the tax per invoice\n" + "\n".join(f"12:00:0{second} total=9.99" for second in range(9)))
    for subject in ("Client", "Rounding"):
        thread.tool("TaskCreate", {"subject": subject}, f"Task #1 created successfully: {subject}")
        thread.tool("TaskUpdate", {"taskId": "1", "status": "completed"})
    for path in ("/srv/shop/tax.py", "/srv/ledger/sum.py", "/tmp/probe.py"):
        thread.tool("Write", {"file_path": path})
    thread.tool("Bash", {"command": "pytest tests/tax.py"}, "1 failed", failed=True)
    thread.tool("Bash", {"command": "pytest tests/cart.py"}, "3 passed")
    commit(thread, "Add client", "aaaaaaa")
    commit(thread, "Round once", "bbbbbbb")
    thread.tool("Bash", {"command": "git rebase main"}, "Successfully rebased")
    thread.tool("Bash", {"command": "git log --oneline -1"}, "ccccccc (HEAD -> rounding) Round once")
    thread.reply("Done.").chat("oki doki", "Good.", "a tagline for the repo?", "If you want more:\n\n> Tax, exactly.")
    thread.save(machine)
    machine.ingest()
    packet = machine.run("handoff", "s1").out
    assert "last commit on branch rounding" in packet.splitlines()[1]
    assert section(packet, "Goal").splitlines()[1:5] == [
        "Already worked on: the agent committed at eN, and no later edit is recorded.",
        "> Round the tax per invoice",
        "> 12:00:00 total=9.99",
        "> […]",
    ]
    assert "## Next" not in packet
    assert "## Open to-dos" not in packet
    assert section(packet, "The user's constraints").splitlines()[1:] == ["- eN: Never round twice."]
    assert "not seen to work since: `pytest tests/tax.py`" in packet
    assert section(packet, "Commits").splitlines()[1:] == [
        "- eN: ccccccc Round once (on rounding) (hash as of eN)",
        "- eN: Add client (on rounding)",
    ]
    assert section(packet, "Files changed") == "\n- /srv/ledger/sum.py (eN)\n- tax.py (eN)"


def test_the_next_step_is_found_wherever_the_reply_puts_it(machine):
    next_step_by_reply = {
        "The guard is in. Re-run the import.": "Re-run the import.",
        "Pushed. Re-run the import." + "\n\nA detail." * 5: "Re-run the import.",
        "Written down.\n\nFollow-up phases:\n- batches": "Follow-up phases: - batches",
        "All clean. Commit and push:": "no call for it is recorded: All clean. Commit and push:",
    }
    for number, reply in enumerate(next_step_by_reply):
        Claude(f"next{number}").chat(f"Speed up importer {number}", reply).save(machine)
    machine.ingest()
    for number, step in enumerate(next_step_by_reply.values()):
        assert section(machine.run("handoff", f"next{number}").out, "Next").splitlines()[1].endswith(step)


def test_a_question_in_mid_turn_does_not_replace_the_goal(machine):
    thread = Claude().chat("Why does the import crash?", "It has no limit on memory.")
    thread.user("yeah, let's add a memory guard").tool("Write", {"file_path": "/srv/shop/guard.py"})
    thread.user("could we compare the oldest row instead?").tool("Write", {"file_path": "/srv/shop/guard.py"})
    thread.reply("No, that is brittle. The guard is in.").save(machine)
    machine.ingest()
    assert section(machine.run("handoff", "s1").out, "Goal").splitlines()[1:] == [
        "> yeah, let's add a memory guard",
        "  after eN, which ends: …It has no limit on memory.",
    ]
