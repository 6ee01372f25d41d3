from tests.machine import append
from tests.transcripts import Codex

HISTORY = ".aider.chat.history.md"
OPENING = "\n# aider chat started at 2026-03-01 14:05:09\n\n> Main model: gpt-4o with diff edit format  \n"
REPLY = "Here it is.\n```\n#### a heading\n> a quotation\n```"
TURN = (
    f"\n#### widen the gate  \n#### by a metre  \n\n{REPLY}\n\n"
    "> Tokens: 2.1k sent, 1,000 cache hit, 85 received.  \n> Applied edit to gate.py  \n"
)


def runs(machine):
    return machine.found("", "--source", "aider")


def test_a_run_has_its_speakers_files_and_tokens(machine):
    extra = "> Added 2 lines of output to the chat.  \n"
    extra += "\n#### # Fix any errors below  \n\nFixed.\n\n#### /ask why  \n\n#### why  \n"
    machine.ingest(machine.write(f"yard/{HISTORY}", OPENING + TURN + extra))
    (run,) = runs(machine)
    assert [said for said in machine.said(run) if said[0] in ("user", "assistant")] == [
        ("user", "widen the gate\nby a metre"),
        ("assistant", REPLY),
        ("assistant", "Fixed."),
        ("user", "/ask why"),
    ]
    assert machine.thread(run)["model"] == "gpt-4o"
    assert machine.files(run) == {f"{machine.home}/yard/gate.py": {"edit": 1}}
    assert (machine.tokens("aider"), machine.tokens("aider", "input_tokens")) == (85, 1100)


def test_clones_saved_in_other_ways_and_other_zones_hold_the_same_run(machine):
    machine.ingest(machine.write(f"a/{HISTORY}", OPENING + TURN))
    (run,) = runs(machine)
    said = machine.said(run)
    machine.env["TZ"] = "Asia/Tokyo"
    machine.ingest(machine.write("b/renamed.txt", "\ufeff" + (OPENING + TURN).replace("\n", "\r\n")))
    machine.ingest(machine.write(f"c/{HISTORY}", (OPENING + TURN).replace("  \n", "\n")))
    assert (runs(machine), machine.said(run)) == ([run], said)
    assert machine.thread(run)["started_at"] == "2026-03-01T14:05:09Z"


def test_a_growing_run_stays_one_thread_and_another_of_the_same_second_is_its_own(machine):
    file = machine.write(HISTORY, OPENING)
    for more in ("", TURN, "\n#### now paint it  \n", OPENING + "\n#### feed the hens  \n"):
        append(file, more.encode())
        machine.ingest()
    assert len(runs(machine)) == 2
    assert machine.found("paint") == machine.found("widen") != machine.found("hens")


def test_a_moved_history_is_found_in_a_project_that_the_archive_knows(machine):
    rollout = Codex().user("hello").save(machine)
    rollout.write_text(rollout.read_text().replace("/srv/api", f"{machine.home}/yard"))
    machine.write("yard/chat.md", OPENING + TURN)
    machine.env["AIDER_CHAT_HISTORY_FILE"] = "chat.md"
    machine.ingest()
    machine.ingest()
    assert len(runs(machine)) == 1


def test_aider_conforms(machine):
    file = machine.write(f"yard/{HISTORY}", OPENING + TURN)
    machine.conforms(
        "aider", {"2026-03-01T14-05-09-7bae3b62": {"user": "widen the gate", "assistant": "Here it is"}}, file
    )


def test_thoughts_and_a_report_of_several_lines_are_not_the_reply(machine):
    reply = "> a quotation  of mine\nis wide"
    report = "> The edit failed:\n\nno such line  \n"
    turn = (
        f"\n#### widen it  \n\n<thinking-content-a1>\nhmm\n</thinking-content-a1>\n\n{reply}\n\n> Tokens: 9 sent.  \n"
    )
    machine.write(".aider.conf.yml", "chat-history-file: ~/chats.md  # moved\n")
    machine.write("chats.md", f"{OPENING}{turn}{report}\nSorry.\n")
    machine.ingest()
    assert machine.said(runs(machine)[0])[2:] == [
        ("thinking", "hmm"),
        ("assistant", reply),
        ("system", "Tokens: 9 sent."),
        ("system", "The edit failed:\n\nno such line"),
        ("assistant", "Sorry."),
    ]
