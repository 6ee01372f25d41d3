"""Type-checks the Raycast extension, and runs its calls against the real command. `make raycast` runs these."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.machine import THREADARK
from tests.server import serving
from tests.transcripts import Claude

EXTENSION = Path(__file__).parents[2] / "extensions/raycast"
HOSTILE = "walrus ![x](https://example.org/x.png) <img src=x> **bold** `code` \\(x\\) $$y$$ &amp;"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = shutil.copytree(
        EXTENSION, tmp_path_factory.mktemp("raycast") / "copy", ignore=shutil.ignore_patterns("node_modules")
    )
    subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--prefer-offline"], cwd=folder, check=True)
    subprocess.run(["node_modules/.bin/tsc", "--outDir", "built"], cwd=folder, check=True)
    return folder / "built"


@pytest.fixture
def evaluate(machine, compiled):
    """Awaits an expression in Node, with as bare a PATH as Raycast's. `thread` is the first result for `query`."""
    (machine.home / ".local/bin").mkdir(parents=True)
    (machine.home / ".local/bin/threadark").symlink_to(THREADARK)
    Claude(cwd=str(machine.home)).chat("Fix the cart", HOSTILE).save(machine)
    machine.ingest()

    def evaluate(expression, query="walrus", **settings):
        script = f"""
            const [threadark, {{ detailOf }}] = [require("./threadark"), require("./detail")];
            const [settings, query] = {json.dumps([settings, query])};
            threadark.search(settings, query)
                .then(async ({{ results: [thread] }}) => {expression})
                .catch((error) => `${{error.constructor.name}}: ${{error.message}}`)
                .then((answer) => console.log(JSON.stringify(answer ?? null)));
        """
        command = [shutil.which("node"), "-e", script]
        return json.loads(subprocess.check_output(command, cwd=compiled, env=machine.env | {"PATH": "/usr/bin:/bin"}))

    return evaluate


def test_each_command_in_the_manifest_has_its_file():
    manifest = json.loads((EXTENSION / "package.json").read_text())
    assert all((EXTENSION / f"src/{command['name']}.tsx").is_file() for command in manifest["commands"])
    assert (EXTENSION / "assets" / manifest["icon"]).is_file()


def test_a_query_is_neither_a_flag_nor_a_shell_command(machine, evaluate):
    assert evaluate("thread.title", query=f"--walrus $(touch {machine.home}/ran); '") == "Fix the cart"
    assert not (machine.home / "ran").exists()
    assert evaluate("thread.title", query="") == "Fix the cart"


def test_it_gives_the_resume_command_and_a_handoff(machine, evaluate):
    assert evaluate("threadark.handoff(settings, thread)") == machine.json("handoff", "s1")["text"]
    (transcript,) = machine.home.glob(".claude/projects/*/s1.jsonl")
    transcript.unlink()
    resumption = evaluate("threadark.resume(settings, thread, { restore: false })")
    assert resumption["command"] == f"cd {machine.home} && claude --resume s1"
    assert resumption["in_harness"] is False
    assert evaluate("threadark.resume(settings, thread, { restore: true })")["restored"] == [str(transcript)]


def test_the_viewers_address_signs_in_and_leads_to_the_hit(machine, evaluate):
    assert "Start it with `threadark serve`" in evaluate("threadark.viewerAddress(settings, thread)")
    with serving(machine) as server:
        address = urlsplit(evaluate("threadark.viewerAddress(settings, thread)"))
        signed_in = server.request(f"{address.path}?{address.query}", keyed=False)
        assert address.port == server.port
        assert signed_in.headers["Location"] == f"/archive/{machine.thread('s1')['thread_id']}?event=400"
        assert "Fix the cart" in server.request(signed_in.headers["Location"]).text


def test_transcript_text_is_not_markdown(evaluate):
    page = MarkdownIt("commonmark").render(evaluate("detailOf(thread)"))
    assert set(re.findall(r"<(\w+)", page)) == {"h3", "p", "strong", "br"}
    assert HOSTILE in html.unescape(page)


def test_the_preferences_are_followed_and_a_missing_executable_is_explained(machine, evaluate):
    assert evaluate("thread.title", executable="~/.local/bin/threadark") == "Fix the cart"
    assert evaluate("thread", archive=str(machine.home / "another")) is None
    explanation = evaluate("thread", executable="/no/such/threadark")
    assert explanation.startswith("MissingExecutableError: There is no program /no/such/threadark.")
    assert "is not Threadark" in evaluate("thread", executable="/bin/echo")
