import re

from conversations import index
from conversations.models import Thread
from retrieval.handoff.standing import where_it_stands
from tests.transcripts import Claude

SECRET = "sk-ant-" + "A1b2" * 8


def test_where_a_thread_stands_is_its_goal_state_and_next_step(machine):
    Claude("offered").chat(f"Rotate the billing key {SECRET}", "Rotated. Want me to deploy?").save(machine)
    Claude("unanswered").user("Round the tax per invoice").save(machine)
    listed = Claude("listed").user("Speed up the importer")
    listed.tool("TodoWrite", {"todos": [{"content": "Tune batches", "status": "pending"}]})
    listed.reply("Batches are in.").save(machine)
    machine.ingest()

    def lines_of(session):
        return re.sub(r"\be\d+\b", "eN", where_it_stands(Thread.objects.get(session_id=session))).splitlines()

    with machine.active(), index.reading():
        assert lines_of("offered") == [
            "Goal, eN: Rotate the billing key [masked]",
            "State, eN: Rotated. Want me to deploy?",
            "Next, eN: The agent said: Want me to deploy?",
        ]
        assert lines_of("unanswered")[1] == "State, eN: The last request is unanswered."
        assert lines_of("listed")[2] == "Next, eN: Tune batches"
        for limit in (1, 40, 90):
            assert len(where_it_stands(Thread.objects.get(session_id="offered"), limit)) <= limit
