"""Finds the planted words in files. It follows docs/format.md, and shares no code with the product."""

import base64
import hashlib
import json
import re
import zlib

WORD = re.compile(rb"word\d{4}")
CHECKSUM_LENGTH = len(b'{"crc":"00000000",')


def words_in(content):
    return {word.decode() for word in WORD.findall(content)}


def id_of(session):
    digest = hashlib.sha256(f"claude-code\0{session}\0".encode()).digest()
    return base64.b32encode(digest).decode().lower()[:13]


def log_of(archive, session):
    thread_id = id_of(session)
    return archive / "truth/threads/claude-code" / thread_id[:2] / f"{thread_id}.jsonl"


def is_intact(line):
    return line[:CHECKSUM_LENGTH] == b'{"crc":"%08x",' % zlib.crc32(line[CHECKSUM_LENGTH:])


def sound_lines(folder):
    """The intact and committed lines of every log below a folder."""
    for log in folder.rglob("*.jsonl"):
        uncommitted = []
        for line in filter(is_intact, log.read_bytes().split(b"\n")[:-1]):
            uncommitted.append(line)
            if json.loads(line).get("type") == "commit":
                yield from uncommitted
                uncommitted = []


def in_truth(archive):
    """The words that an archive or a generation has a sound copy of."""
    return words_in(b"\n".join(sound_lines(archive / "truth")))


def in_rescued(archive):
    """The words that were saved from an index before it was rebuilt, and that wait for a repair."""
    return {word for path in archive.glob("set-aside/*.rescued") for word in words_in(path.read_bytes())}


def in_any_file(folder):
    """The words that have left any trace below a folder, even in a damaged line or a database's free pages."""
    return {word for path in folder.rglob("*") if path.is_file() for word in words_in(path.read_bytes())}


def journal_entries(archive):
    """The ids of the entries that an archive or a generation has a sound copy of."""
    lines = map(json.loads, sound_lines(archive / "truth/journal"))
    return {line["id"] for line in lines if line.get("type") == "entry"}


def generations_in(destination):
    """Oldest first."""
    return sorted((seal.parent for seal in destination.glob("*/*/generation.json")), key=lambda path: path.name)


def in_backups(destination):
    return {word for generation in generations_in(destination) for word in in_truth(generation)}
