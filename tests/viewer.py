"""The viewer's pages from one long-lived process, with what each cost, and some work to show on them."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.transcripts import Claude

LEVEL_PAGES = ("/threads", "/stats", "/workstreams", "/projects", "/files")


@contextmanager
def viewer(machine, *flags):
    """Gives a function that requests a page from `tests.bench.counting`."""
    command = [sys.executable, "-m", "tests.bench.counting", *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=machine.env, cwd=Path(__file__).parents[1], **pipes) as process:

        def visit(path, projects=(), count_calls=False, restart=False):
            request = {"path": path, "projects": projects, "count_calls": count_calls, "restart": restart}
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield visit


def day_of_work(number, directory="/srv/shop"):
    """They fall on ten days and ten branches, so that more of them make no page longer."""
    start = f"2026-03-{1 + number % 10:02}T10:00:00"
    thread = Claude(f"s{number}", start, directory, gitBranch=f"feature{number % 10}")
    thread.chat(f"mend parser {number}. I will write the manual tomorrow", "Mending it.")
    thread.tool("TodoWrite", {"todos": [{"content": "tidy the lexer", "status": "completed"}]})
    return thread.tool("Write", {"file_path": f"part{number % 10}.py", "content": "pass"})
