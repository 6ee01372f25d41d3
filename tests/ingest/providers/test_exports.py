import io
import json
import zipfile

import pytest

from ingest.providers.exports import containers, streaming

START = 1_760_000_000.5


def node(parent, role, *parts, content=None, name=None, **fields):
    content = content or {"content_type": "text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role, "name": name}, "content": content, **fields}}


def chat(*nodes, id="c1", title="Bread", updated=0, **fields):
    mapping = {f"n{number}": node for number, node in enumerate(nodes)}
    times = {"create_time": START, "update_time": START + updated}
    return {"id": id, "title": title, **times, "mapping": mapping, "current_node": f"n{len(nodes) - 1}", **fields}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, value if isinstance(value, bytes) else json.dumps(value))
    return buffer.getvalue()


def save(machine, value, name="export.json"):
    return machine.write(name, json.dumps(value))


def abandoned(machine, session):
    return [event["text"] for event in machine.events(session) if event["standing"]]


ASK, REPLY = node(None, "user", "why so flat"), node("n0", "assistant", "it proofed too long")
BREAD = json.dumps([chat(ASK, REPLY)]).encode()


def test_chatgpt_conforms_with_shards_voice_tools_and_branches(machine):
    voice = {"content_type": "multimodal_text", "parts": [{"content_type": "audio_transcription", "text": "add up"}]}
    second = chat(
        node(None, "user", content=voice),
        node("n0", "assistant", "a poor try"),
        node("n0", "assistant", content={"content_type": "code", "text": "1+1"}, recipient="python"),
        node("n2", "tool", content={"content_type": "execution_output", "text": "2"}, name="python"),
        node("n3", "assistant", "two【3†source】", metadata={"model_slug": "gpt-4o"}),
        id="c2",
        title=None,
    )
    export = machine.write("e.zip", zipped({"conversations-000.json": BREAD, "conversations-001.json": [second]}))
    machine.ingest(export)
    assert machine.said("c2") == [
        ("user", "add up"),
        ("assistant", "a poor try"),
        ("tool", "1+1"),
        ("tool_result", "2"),
        ("assistant", "two"),
    ]
    assert abandoned(machine, "c2") == ["a poor try"]
    assert (machine.thread("c2")["title"], machine.thread("c2")["model"]) == ("add up", "gpt-4o")
    machine.conforms("chatgpt", {"c1": {"user": "so flat", "assistant": "proofed too long"}}, export)


def test_claude_ai_conforms_with_blocks_attachments_and_retries(machine):
    blocks = [
        {"type": "thinking", "thinking": "a long way"},
        {"type": "tool_use", "name": "view", "id": None, "input": {"path": "/mnt/map"}},
        {"type": "tool_result", "name": "view", "tool_use_id": None, "content": [{"type": "text", "text": "fjords"}]},
        {"type": "token_budget"},
        {"type": "text", "text": "night train"},
    ]
    upload = {"file_name": "route.txt", "extracted_content": "Oslo, Bodo"}
    messages = [
        {"uuid": "m1", "sender": "human", "text": "check this", "attachments": [upload]},
        {"uuid": "m2", "sender": "assistant", "text": "just fly"},
        {"uuid": "m3", "sender": "assistant", "text": "night train", "content": blocks},
    ]
    export = save(machine, [{"uuid": "t1", "name": "Trip", "chat_messages": messages}])
    machine.ingest(export)
    assert [text for _, text in machine.said("t1")[2:]] == [
        "just fly",
        "a long way",
        "path: /mnt/map",
        "fjords",
        "night train",
    ]
    assert (abandoned(machine, "t1"), machine.found("Bodo"), machine.files("t1")) == (["just fly"], ["t1"], {})
    machine.conforms("claude-ai", {"t1": {"user": "check this", "assistant": "night train"}}, export)


def test_xai_conforms_with_responses_out_of_order(machine):
    def response(id, parent, sender, text, **fields):
        time = {"$date": {"$numberLong": f"176761440{id}000"}}
        own = {"_id": id, "parent_response_id": parent, "sender": sender, "message": text, "create_time": time}
        return {"response": own | fields}

    responses = [
        response("3", "1", "grok-4", "two bulges"),
        response("1", None, "HUMAN", "why two tides", file_attachments=["a1"]),
        response("2", "1", "ASSISTANT", "no idea"),
    ]
    backend = {"conversations": [{"conversation": {"id": "x1", "title": "Tides"}, "responses": responses}]}
    members = {"ttl/u/prod-grok-backend.json": backend, "ttl/u/prod-mc-asset-server/a1/content": b"almanac"}
    export = machine.write("e.zip", zipped(members))
    machine.ingest(export)
    assert [text for _, text in machine.said("x1")] == [
        "why two tides",
        "[attachment: a1]",
        "almanac",
        "no idea",
        "two bulges",
    ]
    assert abandoned(machine, "x1") == ["no idea"]
    machine.conforms("xai", {"x1": {"user": "two tides", "assistant": "two bulges"}}, export)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + json.dumps(json.loads(BREAD), indent=2).replace("\n", "\r\n").encode(),
        BREAD.decode().encode("utf-16"),
        b'{"conversations":' + BREAD + b"}",
        zipped({"folder/renamed.json": BREAD, "__MACOSX/folder/conversations.json": b"\0"}),
        zipped({"inner.zip": zipped({"conversations.json": BREAD})}),
    ],
    ids=["pretty", "utf-16", "wrapped", "in a folder", "nested"],
)
def test_an_export_saved_another_way_is_the_same_export(machine, content):
    assert machine.ingest(machine.write("download", content))["new_events"] == 2
    truth = machine.truth()
    machine.ingest(machine.write("conversations.json", BREAD))
    assert machine.truth() == truth


def test_half_a_surrogate_pair_costs_one_character(machine):
    text = "\ude00 \ud83d\u00e9 \\ud83d 😀" * 3000
    machine.ingest(save(machine, [chat(node(None, "user", text), size=10**30)]))
    kept = json.loads(machine.original("c1"))["mapping"]["n0"]["message"]["content"]["parts"]
    assert kept == ["\ufffd \ufffd\u00e9 \\ud83d 😀" * 3000]


def test_an_older_export_rolls_nothing_back(machine):
    newer = chat(ASK, REPLY, node("n0", "assistant", "the yeast was old"), title="Yeast", updated=60)
    for value in ([chat(ASK)], [newer], [chat(ASK, REPLY, title="Loaf", updated=30)]):
        machine.ingest(save(machine, value))
    assert (machine.thread("c1")["title"], abandoned(machine, "c1")) == ("Yeast", ["it proofed too long"])
    assert len(machine.said("c1")) == 3


def test_a_malformed_conversation_costs_only_itself(machine):
    cycle = chat(node("n1", "user", "round"), node("n0", "assistant", "and round"), id="c2")
    outcome = machine.ingest(save(machine, [7, {"id": "bad", "mapping": None}, chat(ASK), cycle]))
    assert (outcome["threads"], outcome["events"]) == (2, 3)
    assert "number 1 of export.json" in outcome["problems"][0]["what"]


def test_attachments_in_a_folder_belong_to_their_conversation(machine):
    save(
        machine,
        [chat(node(None, "user", "see", metadata={"attachments": [{"id": "file-A1"}]}))],
        "e/conversations.json",
    )
    machine.write("e/file-A1-recipe.txt", "rye flour")
    assert machine.ingest(machine.home / "e")["threads"] == 1
    assert machine.found("rye flour") == ["c1"]


def test_no_name_in_a_zip_decides_where_a_file_is_written(machine):
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://file-A1"}
    members = {
        "../../conversations.json": [chat(node(None, "user", picture))],
        "/../file-A1.dat": b"\x89PNG\0",
        "conversation_asset_file_names.json": {"file-A1.dat": "../../loaf.png"},
    }
    machine.ingest(machine.write("e.zip", zipped(members)))
    machine.original("c1", "--to", machine.home / "out")
    assert (machine.home / "out/attachments/file-A1-loaf.png").read_bytes() == b"\x89PNG\0"
    assert (machine.home / "out/conversations.json").exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("e.zip", zipped({"conversations.json": BREAD})[:-30], "ZIP is truncated"),
        ("e.zip", zipped({"a.json": BREAD, "b.json": BREAD[:-9]}), "b.json is truncated"),
        ("e.json", BREAD[:-1], "e.json is truncated"),
        ("e.zip", zipped({"conversations.json": [{"turns": []}]}), "unknown schema"),
        ("conversations.json", b"[]", "holds no conversations"),
        ("e.zip", zipped({"conversations.json": BREAD, "padding": bytes(9000)}), "expands to more than the limit"),
        ("e.zip", zipped({"conversations.json": BREAD, "a": b"", "b": b""}), "limit of 2 members"),
        ("manifest-1.json", b'{"urls": ["https://example.invalid/conversations-000.zip"]}', "Download the ZIPs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_export_is_refused_with_its_cause(machine, monkeypatch, name, content, cause):
    monkeypatch.setattr(containers, "MAX_MEMBERS", 2)
    monkeypatch.setattr(containers, "MAX_EXPANDED_BYTES", 8000)
    assert cause in machine.run("ingest", machine.write(name, content), expect=1).err
    assert machine.truth() == {}


@pytest.mark.parametrize("unit", ["a", 'a line with a "quote" and a path\\ in it' + " " * 100 + "\n"])
def test_a_long_string_is_rescanned_only_a_few_times(monkeypatch, unit):
    monkeypatch.setattr(streaming, "USUAL_STEP", 256)
    value = [{"path": "ends in \\", "text": unit * (500_000 // len(unit))}]
    reader = streaming.MendedJson(io.BytesIO(json.dumps(value).encode()))
    chunks = list(iter(lambda: reader.read(1), b""))
    assert json.loads(b"".join(chunks)) == value
    assert len(chunks) < 20


def test_an_export_that_is_not_utf8_is_imported_and_said_to_be_so(machine):
    run = machine.run("ingest", machine.write("e.json", BREAD.replace(b"flat", b"pl\xe2t")))
    assert "e.json is not UTF-8" in run.err
    assert machine.found("proofed") == ["c1"]


def test_a_research_report_is_a_reply_with_links_to_what_it_cites(machine):
    marker = "\ue200cite\ue202turn1view0\ue201"
    references = [{"matched_text": marker, "items": [{"title": "Tides", "url": "https://example.com/t"}]}]
    report = {"content": {"parts": [f"Twice a day. {marker}"]}, "metadata": {"content_references": references}}
    widget = {"chatgpt_sdk": {"widget_state": json.dumps({"report_message": report})}}
    message = {"author": {"role": "tool"}, "content": {"content_type": "text", "parts": [""]}, "metadata": widget}
    chat = {"id": "c1", "mapping": {"n1": {"message": message}}}
    machine.ingest(machine.write("conversations.json", json.dumps([chat])))
    assert machine.said("c1") == [("assistant", "Twice a day. ([Tides](https://example.com/t))")]


def test_messages_without_parents_go_by_time_and_take_turns_on_a_tie(machine):
    listed = [("assistant", 2, "f"), ("assistant", 1, "b"), ("human", 1, "a"), ("human", 1, "c")]
    listed += [("human", 2, "e"), ("assistant", 1, "d")]
    messages = [
        {"uuid": text, "sender": sender, "text": text, "created_at": f"2024-06-0{day}T00:00:00Z"}
        for sender, day, text in listed
    ]
    machine.ingest(machine.write("conversations.json", json.dumps([{"uuid": "c1", "chat_messages": messages}])))
    assert [event["text"] for event in machine.events("c1") if not event["standing"]] == list("abcdef")
