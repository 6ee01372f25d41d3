import gzip
import json

import pytest

from tests.transcripts import jsonl

AT = "2026-02-01T09:00:00Z"
ORIGINAL = ".claude/projects/-pond/s1.jsonl"


def event(number, kind, **payload):
    return {"type": "event", "id": number, "stream_id": "x", "event_type": kind, "occurred_at": AT, "payload": payload}


TALK = [event(1, "user_message_sent", content="feed the ducks"), event(2, "text_complete", text="they are fed")]


def archive(machine, source="claude-code", source_id="-pond:s1", events=TALK, version=2, folder="old", **metadata):
    thread = {"type": "thread", "id": "T1", "thread_type": "conversation", "source": source, "source_id": source_id}
    machine.write(f"{folder}/truth/manifest.json", json.dumps({"version": version}))
    machine.write(f"{folder}/truth/threads/T1.jsonl", jsonl([thread | {"source_metadata": metadata}, *events]))
    return machine.home / folder


def transcript(session="s1"):
    message = {"role": "user", "content": "feed the ducks"}
    return jsonl([{"type": "user", "uuid": "u1", "sessionId": session, "timestamp": AT, "message": message}])


@pytest.mark.parametrize("import_first", [True, False])
def test_a_session_in_both_places_is_one_thread_whose_events_keep_their_numbers(machine, import_first):
    machine.write(ORIGINAL, transcript())
    first, second = ([archive(machine)], []) if import_first else ([], [archive(machine)])
    machine.ingest(*first)
    number = machine.events("s1")[0]["event"]
    machine.ingest(*second)
    assert machine.said("s1") == [("user", "feed the ducks"), ("assistant", "they are fed")]
    assert machine.events("s1")[0]["event"] == number
    assert machine.found("ducks") == ["s1"]


def test_a_sub_agent_joins_the_harnesss_own(machine):
    machine.write(".claude/projects/-pond/s1/subagents/agent-a1.jsonl", transcript())
    machine.ingest()
    machine.ingest(archive(machine, source_id="-pond:agent-a1", parent_session_id="s1"))
    assert [(row["name"], row["threads"]) for row in machine.json("status")["sources"]] == [("claude-code", 1)]


def test_a_mirrored_original_comes_back_byte_for_byte(machine):
    machine.write(f"old/source-mirror/claude-code/home/me/{ORIGINAL}.gz", gzip.compress(transcript()))
    machine.ingest(archive(machine))
    machine.run("export", "s1", "--format", "original", "--to", machine.home / "out")
    assert (machine.home / "out/projects/-pond/s1.jsonl").read_bytes() == transcript()


def test_the_last_line_of_an_event_counts_and_a_reply_is_said_once(machine):
    blocks = [{"type": "text", "text": "they are fed"}]
    events = [*TALK, event(3, "api_request_completed", content_blocks=blocks, output_tokens=5)]
    events.append(event(1, "user_message_sent", content="feed the geese"))
    machine.ingest(archive(machine, "codex", "rollout-2026-02-01T09-00-00-c9", events))
    assert machine.said("c9") == [("user", "feed the geese"), ("assistant", "they are fed")]
    assert machine.tokens("codex") == 5


def test_two_renderings_of_one_session_are_both_searchable(machine):
    machine.ingest(archive(machine))
    machine.ingest(archive(machine, events=[event(1, "user_message_sent", content="drain it")], folder="other"))
    assert machine.found("ducks") == machine.found("drain") == ["s1"]


def test_a_blob_is_kept_and_does_not_pass_for_the_original(machine):
    machine.write(f"old/truth/blobs/aa/{'a' * 64}.png", b"a picture")
    machine.ingest(archive(machine, events=[event(1, "user_message_sent", content="look", blob_hash="a" * 64)]))
    assert [(said["text"], said["standing"]) for said in machine.events("s1")] == [("look", None)]
    assert any(b"a picture" in content for content in machine.truth().values())


def test_a_backups_older_generations_are_passed_over(machine):
    archive(machine, source_id="-pond:s2", folder="old/truth/.generations")
    machine.ingest(archive(machine) / "truth")
    assert machine.found("ducks") == ["s1"]


def test_a_later_format_is_refused(machine):
    assert "version 3" in machine.run("ingest", archive(machine, version=3), expect=1).err


def test_thread_archive_conforms_for_a_source_that_only_it_knows(machine):
    machine.conforms("thread-archive", {"T1": {"user": "feed the ducks"}}, archive(machine, "cowork"))
