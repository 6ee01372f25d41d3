"""Scores how often the first thread for a commit is one that the authors' own tooling tied to it, through MCP."""

import json
import time
from collections import defaultdict
from statistics import median

from tests.bench.drive import mcp


def score(program, home, labels, clones):
    """Returns the figures of each repository."""
    rights = defaultdict(list)
    times = defaultdict(list)
    with mcp([program, "mcp"], home, THREADARK_SEMANTIC="off") as client:
        for label in map(json.loads, labels.read_text().splitlines()):
            name = label["repo"].rpartition("/")[2]
            began = time.perf_counter()
            answer = client.call("thread_search", commit=label["commit"], repo=str(clones / name), output="json")
            times[name].append(round(1000 * (time.perf_counter() - began)))
            results = json.loads(answer)["results"]
            rights[name].append(bool(results) and results[0]["session_id"] in label["sessions"])
    return {
        name: {"commits": len(ms), "right_first": sum(rights[name]), "median_ms": median(ms), "worst_ms": max(ms)}
        for name, ms in times.items()
    }
