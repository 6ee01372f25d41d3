"""A source that cannot be resumed is parsed whole whenever it grows, and its rows are replaced."""

import json
import time

from conversations import index
from conversations.models import Thread
from ingest.projection import batch
from tests.ingest.providers import test_copilot as copilot
from tests.ingest.providers import test_grok as grok
from tests.ingest.providers import test_kiro as kiro
from tests.ingest.providers import test_pi as pi
from tests.ingest.providers import test_vibe as vibe
from tests.machine import append
from tests.transcripts import jsonl

PROMPTS = 300
FILES = {
    "s1": ".copilot/session-state/s1/events.jsonl",
    "p1": f"{pi.PI}{pi.NAME}.jsonl",
    "g1": f"{grok.FOLDER}updates.jsonl",
    "k1": f"{kiro.STORE}/k1.jsonl",
    "v1": f".vibe/logs/session/{vibe.FIRST}/messages.jsonl",
}


def prompt(session, number):
    text = f"prompt {number}"
    records = {
        "s1": copilot.line("user.message", content=text),
        "p1": pi.message(1, "user", text),
        "g1": grok.chunk("user_message", text, promptIndex=number),
        "k1": kiro.prompt(f"m{number}", text),
        "v1": vibe.message("user", text, message_id=f"m{number}"),
    }
    return records[session]


def event_counts(machine):
    with machine.active(), index.reading():
        return {thread.session_id: thread.events.count() for thread in Thread.objects.all()}


def test_a_reader_finds_each_thread_whole_while_it_is_projected_again(machine):
    openings = {"s1": copilot.cli_session()[:1], "p1": [pi.header()]}
    for session, name in FILES.items():
        machine.write(name, jsonl(openings.get(session, []) + [prompt(session, number) for number in range(PROMPTS)]))
    machine.write(f".vibe/logs/session/{vibe.FIRST}/meta.json", json.dumps({"session_id": "v1"}))
    machine.ingest()
    for session, name in FILES.items():
        append(machine.home / name, jsonl([prompt(session, PROMPTS)]))
    long_reply = pi.message(2, "assistant", "stoke " * (batch.MAX_WAITING_CHARACTERS // 5))  # It takes two flushes.
    append(machine.home / FILES["p1"], jsonl([long_reply, prompt("p1", PROMPTS + 1)]))

    before = event_counts(machine)
    polls = []
    with machine.start("ingest") as ingest:
        while ingest.poll() is None:
            polls.append(event_counts(machine))
            time.sleep(0.02)
    after = event_counts(machine)

    assert before == dict.fromkeys(FILES, PROMPTS)
    assert after == dict.fromkeys(FILES, PROMPTS + 1) | {"p1": PROMPTS + 3}
    for session in FILES:
        assert {counts.get(session) for counts in polls} <= {before[session], after[session]}, session
