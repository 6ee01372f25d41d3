import json
import os
import time

from tests.machine import append
from tests.transcripts import jsonl

PI, OMP = ".pi/agent/sessions/--srv--/", ".omp/agent/sessions/-srv/"
NAME = "2026-03-01T09-00-00-000Z_p1"
CALL = {"type": "toolCall", "id": "c1", "name": "edit", "arguments": {"path": "kiln.py"}}


def header(session="p1", second=0, **fields):
    return {"type": "session", "id": session, "cwd": "/srv", "timestamp": f"2026-03-01T09:00:{second:02}Z"} | fields


def message(second, role, content=None, **fields):
    body = {"role": role, "content": content} | fields
    return {"type": "message", "timestamp": f"2026-03-01T09:00:{second:02}Z", "message": body}


def talk():
    reply = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "cooling it"}, CALL]
    return [
        message(1, "user", "cool the kiln"),
        message(2, "assistant", reply, model="m-1", usage={"input": 5, "output": 7, "cacheRead": 11}),
        message(3, "toolResult", [{"type": "text", "text": "edited"}], toolCallId="c1"),
    ]


def linked(entries):
    return [entry | {"id": f"e{at}", "parentId": f"e{at - 1}" if at else None} for at, entry in enumerate(entries)]


def title_slot(title):
    return json.dumps({"type": "title", "v": 1, "title": title}).encode().ljust(255) + b"\n"


def test_a_session_gives_its_messages_files_and_tokens(machine):
    more = [message(4, "bashExecution", command="ls", output="a"), message(5, "custom", "from a hook")]
    machine.write(f"{PI}{NAME}.jsonl", jsonl([header(), *talk(), *more, {"type": "session_info", "name": "Kiln"}]))
    machine.ingest()
    kinds = ["user", "thinking", "assistant", "tool", "tool_result", "tool", "tool_result", "system"]
    assert [kind for kind, _ in machine.said("p1")] == kinds
    assert [machine.thread("p1")[name] for name in ("title", "project", "model")] == ["Kiln", "/srv", "m-1"]
    assert machine.files("p1") == {"/srv/kiln.py": {"edit": 1}}
    assert (machine.tokens("pi"), machine.tokens("pi", "input_tokens")) == (7, 5)


def test_a_migration_and_a_fork_repeat_nothing(machine):
    machine.write(f"{PI}{NAME}.jsonl", jsonl([header(), *talk()]))
    machine.ingest()
    before = machine.said("p1")
    machine.write(f"{PI}{NAME}.jsonl", jsonl([header(version=3), *linked(talk())]))
    machine.write(f"{PI}fork.jsonl", jsonl([header("p2", 30, parentSession="/x.jsonl"), *linked(talk())]))
    machine.ingest()
    assert machine.said("p1") == before
    assert machine.tokens("pi") == 7


def test_a_branch_is_abandoned_until_the_user_returns_to_it(machine):
    def abandoned():
        return [event["text"] for event in machine.events("p1") if event["standing"] and not event["label"]]

    file = machine.write(f"{PI}{NAME}.jsonl", jsonl([header(), *linked(talk()[:1])]))
    append(file, jsonl([message(8, "assistant", "cooled") | {"id": "e8", "parentId": "e0"}]))
    append(file, jsonl([message(9, "user", "heat it instead") | {"id": "e9", "parentId": None}]))
    machine.ingest()
    assert abandoned() == ["cool the kiln", "cooled"]
    append(file, jsonl([{"type": "compaction", "summary": "It is cool.", "id": "e10", "parentId": "e8"}]))
    machine.ingest()
    assert abandoned() == ["heat it instead"]


def test_sessions_are_found_where_the_settings_or_the_variable_say(machine):
    machine.env["PI_CODING_AGENT_SESSION_DIR"] = "~/first"
    machine.write(".pi/agent/settings.json", json.dumps({"sessionDir": "~/second"}))
    warming = {"type": "usage", "model": "m-1", "usage": {"cacheRead": 40}}
    machine.write(f"first/{NAME}.jsonl", jsonl([header(), *talk()]))
    machine.write(f"second/{NAME}2.jsonl", jsonl([header("p2"), message(9, "user", "glaze it"), warming]))
    machine.ingest()
    assert sorted(machine.found("")) == ["p1", "p2"]
    assert machine.tokens("pi", "cache_read_tokens") == 51


def test_messages_that_no_scan_finds_are_listed_at_once_and_later_become_a_problem(machine):
    known = machine.write(f"{PI}{NAME}.jsonl", jsonl([header(), *talk()]))
    moved = machine.write(".pi/agent/sessions-next/p2.json", json.dumps(talk()))
    machine.write(".pi/agent/sessions-next/sizes.json", "{}")
    os.utime(known, (time.time() - 60,) * 2)
    machine.ingest()
    coverage = next(row for row in machine.json("sources", "coverage")["sources"] if row["name"] == "pi")
    assert coverage["unrecognised_files"] == [str(moved)]
    assert machine.problems() == []
    os.utime(known, (time.time() - 86400,) * 2)
    machine.ingest()
    assert f"{moved} holds messages" in machine.problems()[0]


def test_a_file_that_names_no_session_is_a_problem(machine):
    machine.write(f"{PI}unnamed.jsonl", jsonl(talk()))
    machine.ingest()
    assert "unnamed.jsonl holds messages" in machine.problems()[0]


def test_renamed_files_with_a_bom_and_crlf_go_to_the_harness_that_wrote_them(machine):
    for session, first in (("p1", b""), ("o1", title_slot("Kiln"))):
        content = (first + jsonl([header(session), *talk()])).replace(b"\n", b"\r\n")
        machine.ingest(machine.write(f"saved/{session}.log", b"\xef\xbb\xbf" + content))
    assert [machine.thread(session)["source"] for session in ("p1", "o1")] == ["pi", "omp"]


def test_omp_is_renamed_in_place_and_counts_side_calls(machine):
    side_call = {"type": "model_usage", "model": "small", "usage": {"output": 2}}
    for title in ("First", "Other"):
        machine.write(f"{OMP}{NAME}.jsonl", title_slot(title) + jsonl([header(), *talk(), side_call]))
        machine.ingest()
        assert (machine.thread("p1")["title"], len(machine.said("p1")), machine.tokens("omp")) == (title, 5, 9)


def test_pi_conforms_in_the_folder_that_its_variable_names(machine):
    machine.env["PI_CODING_AGENT_DIR"] = "~/elsewhere"
    file = machine.write(f"elsewhere/sessions/--srv--/{NAME}.jsonl", jsonl([header(), *talk()]))
    machine.conforms("pi", {"p1": {"user": "cool the kiln", "assistant": "cooling it"}})
    assert machine.thread("p1")["resume"] == f"cd /srv && pi --session {file}"


def test_omp_conforms_and_a_sub_agent_belongs_to_the_session_that_names_its_folder(machine):
    machine.write(f"{OMP}{NAME}.jsonl", title_slot("Kiln") + jsonl([header(), *talk()]))
    machine.write(f"{OMP}{NAME}/Scout.jsonl", jsonl([header("child"), message(4, "user", "find the flue")]))
    machine.conforms("omp", {"p1": {"user": "cool the kiln"}})
    assert machine.said("child") == [("system", "find the flue")]
    assert machine.thread("child")["resume"] == "cd /srv && omp --resume p1"
