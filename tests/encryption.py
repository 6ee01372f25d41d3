"""Makes an encrypted archive, and looks for what it has left in the clear."""

import re
from contextlib import suppress
from pathlib import Path

from conversations.keys.age import HEADER
from conversations.truth.frames import Form

PASSPHRASE = "correct horse"
# What may be plain, since it holds no text of a conversation. Compression would hide the rest from a search.
PLAIN = re.compile(
    r"(.*/)?(truth/manifest\.json|generation\.json|threadark-backups\.txt|config\.toml|owner\.key|.*\.lock|.*\.db-shm)"
    r"|state/(address|writer-id|destinations\.json|setup\.json|index\.seal|log-lengths\.jsonl|hook-sessions/\w+)"
)


def encrypt(machine, passphrase=PASSPHRASE):
    machine.env["THREADARK_PASSPHRASE"] = passphrase
    return machine.json("encrypt", "--yes")


def contents(*folders):
    found = {}
    for folder in folders:
        for path in filter(Path.is_file, sorted(folder.rglob("*"))):
            with suppress(FileNotFoundError):  # A running server's drafts come and go.
                found[path] = path.read_bytes()
    return found


def holding(words, *folders):
    """Names the files that a search of their bytes finds any of the words in."""
    pattern = re.compile("|".join(words).encode(), re.IGNORECASE)
    return [path for path, data in contents(*folders).items() if pattern.search(data)]


def is_encrypted(path, data):
    if re.search(r"\.db(-wal)?$", path.name):
        return not data.startswith(b"SQLite format 3")
    if path.name.startswith("hooks.log"):
        return b"{" not in data
    return data.startswith((HEADER, Form.SEALED.value))


def unencrypted(*folders):
    return [
        path
        for folder in folders
        for path, data in contents(folder).items()
        if data and not is_encrypted(path, data) and not PLAIN.fullmatch(path.relative_to(folder).as_posix())
    ]


def encrypted(*folders):
    return [path for path, data in contents(*folders).items() if data and is_encrypted(path, data)]
