"""What encryption costs in ingest and search: `python -m tests.bench.encryption HOME`, where HOME has transcripts."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.keyrings import give_keyring
from tests.machine import Machine

QUERIES = ["database migration", "why did the tests fail", "rate limit", "changelog entry", "typescript error"]


def cpu_seconds(machine, *arguments):
    process = machine.start(*arguments, stdout=subprocess.DEVNULL, stderr=None)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def searching(machine):
    return statistics.median(cpu_seconds(machine, "search", query) for query in QUERIES)


def measure(machine):
    print(f"  first ingest      {cpu_seconds(machine, 'ingest'):6.2f} s")
    cpu_seconds(machine, "ingest")
    print(f"  nothing new       {statistics.median(cpu_seconds(machine, 'ingest') for _ in range(3)):6.2f} s")
    print(f"  search            {searching(machine):6.2f} s")
    print(f"  size              {megabytes(machine.archive):6.0f} MB", flush=True)


def main(history):
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(shutil.copytree(history, Path(folder) / "home"))
        keyring = give_keyring(machine)
        machine.env["THREADARK_PASSPHRASE"] = "a passphrase"
        print("plain")
        measure(machine)
        print(f"  converting it     {cpu_seconds(machine, 'encrypt', '--yes'):6.2f} s")
        shutil.rmtree(machine.archive)
        cpu_seconds(machine, "encrypt", "--yes")
        print("encrypted, with the key in a keyring")
        measure(machine)
        keyring.unlink()
        print(f"encrypted, with the passphrase alone\n  search            {searching(machine):6.2f} s")


if __name__ == "__main__":
    main(sys.argv[1])
