"""The encrypted fixture, read as docs/encryption.md and docs/format.md say, with nothing of Threadark's."""

import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyrage
import pytest
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

ENCRYPTED = Path(__file__).parent / "format-4"
PLAIN = Path(__file__).parent / "format-2"
PASSPHRASE = (ENCRYPTED / "passphrase.txt").read_text().strip()
IDENTITY = pyrage.passphrase.decrypt((ENCRYPTED / "truth/key.age").read_bytes(), PASSPHRASE)


@pytest.mark.skipif(not (shutil.which("age") and shutil.which("zstd")), reason="age or zstd is not installed")
def test_the_manuals_script_gives_back_every_log_and_blob(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/encryption.md").read_text()
    script = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "identity.txt").write_bytes(IDENTITY)
    names = [path.relative_to(PLAIN) for path in PLAIN.glob("truth/*/**/*") if path.is_file()]
    assert len(names) > 1
    for name in names:
        printed = subprocess.check_output([sys.executable, "-c", script, ENCRYPTED / name], cwd=tmp_path)
        assert printed == (PLAIN / name).read_bytes()


def test_its_notes_open_and_its_index_has_the_documented_key(machine):
    shutil.copytree(ENCRYPTED / "truth", machine.archive / "truth")
    machine.env["THREADARK_PASSPHRASE"] = PASSPHRASE
    machine.run("reindex")
    assert machine.found("appended after")
    key = HKDF(SHA256(), 32, None, b"threadark database").derive(IDENTITY.strip())
    with closing(sqlite3.connect(machine.archive / "index.db")) as index:
        index.execute(f"PRAGMA key = \"x'{key.hex()}'\"")
        assert index.execute("SELECT count(*) FROM conversations_thread").fetchone()[0] > 0
