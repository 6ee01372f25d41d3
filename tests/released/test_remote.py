"""A remote in each released format, which every later release, and the documented script, must read whole."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.ops.sync.fleet import PASSPHRASE, sessions

RELEASED = Path(__file__).with_name("remote-1")
DOCUMENT = Path(__file__).parents[2] / "docs" / "sync-format.md"


def assert_holds_everything(machine):
    originals = {name: hashlib.sha256(machine.original(name)).hexdigest() for name in sessions(machine)}
    assert originals == json.loads((RELEASED / "originals.json").read_text())
    assert machine.found("narwhal") == ["pictured"]
    machine.run("verify")


def test_a_released_remote_is_read_whole(machine, tmp_path):
    machine.env["THREADARK_PASSPHRASE"] = PASSPHRASE
    machine.run("sync", shutil.copytree(RELEASED / "remote", tmp_path / "remote"), "--verify")
    assert_holds_everything(machine)


@pytest.mark.skipif(not (shutil.which("age") and shutil.which("zstd")), reason="age or zstd is not installed")
def test_the_documented_script_recovers_the_files(machine):
    script = re.search(r"```sh\n(.*?)```", DOCUMENT.read_text(), re.DOTALL)[1]
    keyboard, terminal = os.openpty()  # age takes a passphrase from nowhere else.
    with subprocess.Popen(
        ["sh", "-c", script],
        cwd=RELEASED / "remote",
        env={"HOME": str(machine.home), "PATH": os.environ["PATH"]},
        preexec_fn=lambda: os.login_tty(terminal),
    ) as shell:
        os.close(terminal)
        assert b"passphrase" in os.read(keyboard, 1000)
        os.write(keyboard, f"{PASSPHRASE}\n".encode())
        assert shell.wait(60) == 0
    os.close(keyboard)
    for folder in sorted((machine.home / "recovered").iterdir()):
        machine.run("merge", folder)
    assert_holds_everything(machine)
