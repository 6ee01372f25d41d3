"""What masking, scrubbing and reading an export cost at one size and at ten times that size, on their worst inputs."""

import json
import resource
import subprocess
import tempfile
import zipfile
from pathlib import Path

from tests.machine import Machine
from tests.transcripts import Claude

RUNS = 3
SECRET = "heron@example.org"


def processor_seconds(machine, *arguments, given=b""):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = machine.start(*arguments, stdin=subprocess.PIPE)
    _, error = process.communicate(given)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert process.returncode == 0, error
    return (after.ru_utime + after.ru_stime) - (before.ru_utime + before.ru_stime)


def masking(machine, names):
    Claude("s").chat("hello", "KEY=" * names + "(").save(machine)
    processor_seconds(machine, "ingest")
    return processor_seconds(machine, "export", "s", "--format", "markdown")


def scrubbing(machine, records):
    Claude("s").chat(*(f"write to {SECRET} {number:06}" for number in range(records))).save(machine)
    processor_seconds(machine, "ingest")
    return processor_seconds(machine, "forget", "--text", given=SECRET.encode())


def conversation(name, messages, **fields):
    said = [{"uuid": f"{name}-{n}", "sender": ("human", "assistant")[n % 2], "text": f"{n}"} for n in range(messages)]
    return {"uuid": name, "chat_messages": said, **fields}


def importing(machine, members):
    with zipfile.ZipFile(machine.home / "export.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))
    return processor_seconds(machine, "ingest", "export.zip")


def export_string(machine, kilobytes):
    """The string is in a field that is not indexed, so that the cost is that of reading and storing it."""
    return importing(machine, {"conversations.json": [conversation("c", 1, padding="a" * 1000 * kilobytes)]})


def export_conversation(machine, messages):
    return importing(machine, {"conversations.json": [conversation("c", messages)]})


def export_members(machine, members):
    return importing(machine, {f"conversations-{n}.json": [conversation(f"c{n}", 1)] for n in range(members)})


SIZES = {masking: 20_000, scrubbing: 1000, export_string: 8000, export_conversation: 3000, export_members: 150}


def least_seconds(job, size):
    """The least of several runs, since other work on the machine only ever adds to one."""
    times = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as folder:
            times.append(job(Machine(Path(folder)), size))
    return min(times)


def figures(job):
    size = SIZES[job]
    start, small, large = (round(least_seconds(job, own), 2) for own in (1, size, 10 * size))
    return {"size": size, "at_1_s": start, "at_size_s": small, "at_ten_times_s": large}
