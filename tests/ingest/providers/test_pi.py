import json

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


def test_going_back_to_an_earlier_entry_is_noted(machine):
    file = machine.write(f"{PI}{NAME}.jsonl", jsonl([header(), *linked(talk())]))
    machine.ingest()
    append(file, jsonl([message(9, "user", "heat it instead") | {"id": "e9", "parentId": "e0"}]))
    machine.ingest()
    assert [event["label"] for event in machine.events("p1")].count("branch") == 1
    assert machine.said("p1")[-1] == ("user", "heat it instead")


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
