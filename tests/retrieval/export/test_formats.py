import io
import json
import zipfile
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.machine import scratch_machine
from tests.server import serving
from tests.transcripts import Claude

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
HOSTILE = [
    "<script>alert(1)</script>",
    "![a](http://example.invalid/a.png)",
    "```\nnever closed",
    "````\n```\n````\n<img src=x>",
    "![far]",
    "[far]: http://example.invalid/b.png",
    "| a | b |\n|-|-|\n| `x | <img src=x>` |",
    ">" * 30 + " <img src=x>",
    "<!-- never closed",
]


@pytest.fixture
def machine():
    with scratch_machine() as machine:
        yield machine


@pytest.mark.parametrize("form", ["markdown", "html", "json"])
def test_one_masked_file_with_a_safe_name(machine, form):
    Claude().chat(f"../../Café {SECRET} " + "長" * 200, "x " * 9000 + "finish").save(machine)
    machine.ingest()
    text = machine.run("export", "s1", "--format", form).out
    assert SECRET not in text
    assert "finish" in text
    [path] = map(Path, machine.json("export", "s1", "--format", form, "--reveal", "--to", machine.home / "o")["files"])
    assert (path.parent, path.name[:5]) == (machine.home / "o", "café-")
    assert SECRET in path.read_text()
    assert SECRET[4:].lower() not in path.name
    machine.run("export", "s1", "--format", form, "--to", path.parent, expect=1)
    machine.run("export", "s1", "--format", form, "--revision", 1, expect=2)


def test_json_is_the_full_reading_without_a_limit(machine):
    Claude().chat(*(f"message {number}" for number in range(500))).save(machine)
    machine.ingest()
    exported = json.loads(machine.run("export", "s1", "--format", "json").out)
    assert exported == machine.json("read", "s1", "--mode", "full", "--limit", 1000)
    assert (len(exported["events"]), exported["next"]) == (500, None)


def test_markdown_contains_hostile_text(machine):
    thread = Claude().user(HOSTILE[1] + HOSTILE[0])
    for text in HOSTILE:
        thread.reply(text).tool(text, {"a": text}, text)
    thread.reply("**Bold** `<b>`\n\n```html\n<p>\n```").save(machine)
    machine.ingest()
    html = MarkdownIt("commonmark").enable("table").render(machine.run("export", "s1", "--format", "markdown").out)
    assert not any(tag in html for tag in ("<script", "<img", "<!--"))
    assert html.count("<h2>Assistant") == len(HOSTILE) + 1
    assert "<strong>Bold</strong> <code>&lt;b&gt;</code>" in html


def test_downloads(machine):
    one = Claude("one").chat(SECRET, "Noted.")
    several = Claude("several").chat("Run it", "Ran.")
    one.save(machine)
    several.save(machine)
    machine.write(f"{several.folder}/several/tool-results/out.txt", "long output")
    machine.ingest()
    with serving(machine) as server:
        reply = server.request("/export/one?format=original&revision=1")
        assert (reply.body, reply.headers["Content-Disposition"]) == (bytes(one), 'attachment; filename="one.jsonl"')
        assert SECRET not in server.request("/export/one?format=html&reveal=true").text
        packed = zipfile.ZipFile(io.BytesIO(server.request("/export/several?format=original").body))
        assert {packed.read(name) for name in packed.namelist()} == {bytes(several), b"long output"}
        for query in ("", "format=pdf", "format=json&revision=1", "format=original&revision=9"):
            assert server.request(f"/export/one?{query}").status == 400
        assert server.request("/export/one?format=original&revision=x").status == 422
        assert server.request("/export/missing?format=json").status == 404
