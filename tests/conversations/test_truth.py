import base64
import json
import os
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conversations.truth import lines
from tests.examples import examples
from tests.machine import append, scratch_machine
from tests.transcripts import Claude

ODD_LINES = [
    b'{"type":"user","message":{"content":"half \\ud83d pair"}}',
    '{"type":"user","message":{"content":"raw \u2028 separator"}}'.encode(),
    b'{"type":"user","message":{"content":"a \x00 nul"}}',
    b'{"type":"user","message":{"content":"bad \xff\xfe bytes"}}',
    b'{"type":"user","message":{"content":"broken',
    b"[" * 5000 + b"]" * 5000,
    b'{"a":' * 150 + b"1" + b"}" * 150,
    b'  {"type":"commit","n":1,"data":1}\t',
    b'{"a":\r1}',
    b"",
]
pieces = st.one_of(
    st.binary(max_size=12), st.sampled_from([*ODD_LINES, b"\n", b"\n", b"\r\n", b"\r", b"{}\n", b"x" * 5000])
)
chunks = st.lists(pieces, min_size=1, max_size=6).map(b"".join).filter(bool)
changes = st.one_of(
    st.tuples(st.just("append"), chunks),
    st.tuples(st.just("rewrite"), chunks),
    st.tuples(st.just("prepend"), chunks),
    st.tuples(st.just("truncate"), st.floats(0, 1)),
    st.tuples(st.just("lose the index"), st.none()),
)


def strict_json(line):
    def refuse(constant):
        raise ValueError(constant)

    value = json.loads(line.decode(), parse_constant=refuse)
    json.dumps(value, ensure_ascii=False).encode()
    return value


def read_by_the_specification(log):
    """An independent reader, written from docs/format.md alone."""
    parts = {}
    current = None
    for raw in log.split(b"\n")[:-1]:
        line = strict_json(raw)
        assert line["crc"] == f"{zlib.crc32(raw[18:]):08x}"
        if line.get("type") == "part":
            current = parts[line["n"]] = {}
        elif line.get("type") == "keep":
            for step in range(line["count"]):
                parts[line["part"]][line["slot"] + step] = parts[line["from"]][line["start"] + step]
        elif "type" not in line:
            if "data" in line:
                content = raw[raw.index(b',"data":') + 8 : -1]
            else:
                content = line["text"].encode() if "text" in line else base64.b64decode(line["base64"])
            parts[line["part"]][line["slot"]] = content + line.get("end", "\n").encode()
    return b"".join(current[slot] for slot in sorted(current))


@examples(20)
@given(chunks, st.lists(changes, max_size=6))
def test_any_bytes_under_any_changes_export_exactly(content, steps):
    with scratch_machine() as machine:
        path = machine.write(Claude().path, content)
        machine.ingest()
        revisions = [content]
        for change, value in steps:
            if change == "lose the index":
                machine.drop_index()
            elif change == "append":
                append(path, value)
            else:
                cut = content[: int(len(content) * value)] if change == "truncate" else None
                path.write_bytes(
                    {"truncate": cut, "rewrite": value}.get(change) if change != "prepend" else value + content
                )
            content = path.read_bytes()
            revisions[-1:] = [content] if content.startswith(revisions[-1]) else [revisions[-1], content]
            machine.ingest()
            assert machine.original("s1") == content
        assert [machine.original("s1", "--revision", number + 1) for number in range(len(revisions))] == revisions
        (log,) = machine.archive.glob("truth/threads/*/*/*.jsonl")
        assert read_by_the_specification(log.read_bytes()) == content


@pytest.mark.parametrize("odd", ODD_LINES, ids=range(len(ODD_LINES)))
def test_an_odd_line_is_kept_and_costs_at_most_itself(machine, odd):
    first, second = bytes(Claude().chat("before walrus", "after narwhal")).splitlines(keepends=True)
    machine.write(Claude().path, content := first + odd + b"\n" + second)
    machine.ingest()
    assert machine.original("s1") == content
    assert machine.found("walrus AND narwhal") == ["s1"]
    if b"broken" in odd or odd.startswith(b"[["):
        assert machine.problems() == [
            "1 record kept but not indexed. The first is in projects/-srv-shop/s1.jsonl: line 2 is not a JSON object."
        ]
    elif b"content" in odd:
        assert len(machine.events("s1")) == 3


def test_a_bom_and_crlf_change_nothing_but_the_export(machine):
    transcript = Claude().chat("first walrus", "then narwhal")
    machine.write(transcript.path, content := b"\xef\xbb\xbf" + bytes(transcript).replace(b"\n", b"\r\n"))
    machine.ingest()
    assert machine.said("s1") == [("user", "first walrus"), ("assistant", "then narwhal")]
    assert machine.original("s1") == content
    assert machine.problems() == []


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b""])
@pytest.mark.parametrize("excess", [-1, 0, 1, 2, 1 << 20])
def test_a_huge_line_becomes_a_blob_and_is_still_indexed(machine, end, excess):
    line = bytes(Claude().user("giant squid", padding="@")).rstrip()
    line = line.replace(b"@", b"A" * (lines.MAX_INLINE_BYTES + excess - len(line) + 1))
    path = machine.write(Claude().path, line + end)
    machine.ingest()
    assert len(list(machine.archive.glob("truth/blobs/*/*"))) == (excess > 0)
    append(path, b"{}\n" if end else b"\n{}\n")
    machine.ingest()
    assert machine.original("s1") == path.read_bytes()
    assert machine.said("s1") == [("user", "giant squid")]


def test_a_record_too_large_to_parse_is_kept_and_reported(machine, monkeypatch):
    monkeypatch.setattr("ingest.projection.parsing.MAX_RECORD_BYTES", 1 << 20)
    path = Claude().user("small").user("x" * (2 << 20)).save(machine)
    machine.ingest()
    assert "record 2 is larger than 1 MB" in machine.problems()[0]
    assert machine.original("s1") == path.read_bytes()


def test_the_archive_is_private_and_refuses_a_newer_format(machine):
    Claude().user("hello").save(machine)
    machine.ingest()
    assert machine.archive.stat().st_mode & 0o777 == 0o700
    machine.write(".threadark/truth/manifest.json", '{"format": "threadark", "version": 5}')
    for verb in ("ingest", "search", "reindex", "status"):
        assert "truth format 5" in machine.run(verb, expect=1).err


def test_thread_ids_are_the_same_on_every_machine(machine):
    Claude("3f2c").user("hello").save(machine)
    machine.ingest()
    assert machine.thread("3f2c")["thread_id"] == "aqyqzey6ms43r"


def test_what_follows_the_last_commit_is_ignored_and_then_set_aside(machine):
    transcript = Claude().user("committed")
    transcript.save(machine)
    machine.ingest()
    (log,) = machine.archive.glob("truth/threads/*/*/*.jsonl")
    committed = log.read_bytes()
    append(log, tail := committed.splitlines(keepends=True)[2] + b'{"crc":"0000' + os.urandom(200_000))
    assert machine.original("s1") == bytes(transcript)
    machine.ingest()
    assert log.read_bytes() == committed
    assert [path.read_bytes() for path in machine.archive.glob("set-aside/*")] == [tail]


def test_a_damaged_line_is_reported_and_never_exported_as_sound(machine):
    Claude().chat("alpha", "beta", "gamma").save(machine)
    machine.ingest()
    numbers = [event["event"] for event in machine.events("s1")]
    (log,) = machine.archive.glob("truth/threads/*/*/*.jsonl")
    log.write_bytes(log.read_bytes().replace(b"beta", b"be\na"))
    machine.run("reindex")
    assert "damaged line" in machine.problems()[0]
    assert [event["event"] for event in machine.events("s1")] == numbers
    assert "damaged" in machine.run("export", "s1", "--format", "original", expect=1).err


def test_a_log_that_has_shrunk_is_left_alone_and_reported(machine):
    transcript = Claude().user("alpha")
    transcript.save(machine)
    machine.ingest()
    (log,) = machine.archive.glob("truth/threads/*/*/*.jsonl")
    log.write_bytes(cut := log.read_bytes()[:-5])
    transcript.reply("beta").save(machine)
    machine.ingest()
    assert log.read_bytes() == cut
    assert "shorter than it was" in machine.problems()[0]
    assert machine.found("alpha") == ["s1"]


@pytest.mark.parametrize("place", [1, 2, 20, 50, 80, 100, 110])
def test_a_damaged_last_commit_takes_nothing_away(machine, place):
    transcript = Claude().chat("alpha", "beta")
    transcript.save(machine).rename(moved := machine.home / "s1.jsonl")
    machine.ingest(moved)
    (log,) = machine.archive.glob("truth/threads/*/*/*.jsonl")
    content = log.read_bytes()
    log.write_bytes(damaged := content[:-place] + b"#" + content[len(content) - place + 1 :])
    machine.run("reindex")
    machine.ingest()
    assert log.read_bytes() == damaged
    assert machine.original("s1") == bytes(transcript)
    assert "1 damaged line" in machine.problems()[0]
    machine.ingest(transcript.user("gamma").save(machine, "s1.jsonl"))
    machine.run("reindex")
    assert [text for _, text in machine.said("s1")] == ["alpha", "beta", "gamma"]
