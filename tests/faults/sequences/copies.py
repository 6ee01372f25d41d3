"""Finds the planted words in files. It follows docs/format.md, and shares no code with the product."""

import base64
import hashlib
import json
import re
import struct
import zlib
from contextlib import suppress
from functools import cache

import pyrage
import zstandard

WORD = re.compile(rb"word\d{4}")
CHECKSUM_LENGTH = len(b'{"crc":"00000000",')
PASSPHRASE = "correct horse"
LABEL = re.compile(re.escape(struct.pack("<II", 0x184D2A5B, 24)) + rb"(.{20})(.{4})", re.DOTALL)
SEALED = struct.pack("<I", 0x184D2A5C)


def plain_bytes(path):
    """The bytes of a plain file, or those of the intact frames of a packed or sealed one."""
    content = path.read_bytes()
    labels = [label for label in LABEL.finditer(content) if struct.pack("<I", zlib.crc32(label[1])) == label[2]]
    if not labels:
        return content
    pieces = []
    for label in labels:
        _, _, size, crc = struct.unpack("<QIII", label[1])
        frame = content[label.start() - size : label.start()]
        if zlib.crc32(frame) == crc:
            pieces.append(_decoded(frame, path))
    return b"".join(pieces)


def _decoded(frame, path):
    if not frame.startswith(SEALED):
        return zstandard.decompress(frame)
    for key_file in (folder / "truth/key.age" for folder in path.parents):
        with suppress(FileNotFoundError):
            return zstandard.decompress(pyrage.decrypt(frame[8:], [_identity(key_file.read_bytes())]))
    return b""


@cache
def _identity(wrapped):
    return pyrage.x25519.Identity.from_str(pyrage.passphrase.decrypt(wrapped, PASSPHRASE).decode().strip())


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
        for line in filter(is_intact, plain_bytes(log).split(b"\n")[:-1]):
            uncommitted.append(line)
            if json.loads(line).get("type") == "commit":
                yield from uncommitted
                uncommitted = []


def in_truth(archive):
    """The words that an archive or a generation has a sound copy of."""
    return words_in(b"\n".join(sound_lines(archive / "truth")))


def in_salvaged(archive):
    """The words that a repair has put back from an index, in records of its own making."""
    return words_in(b"\n".join(line for line in sound_lines(archive / "truth") if b"salvaged_events" in line))


def in_rescued(archive):
    """The words that were saved from an index before it was rebuilt, and that wait for a repair."""
    return {word for path in archive.glob("set-aside/*.rescued") for word in words_in(plain_bytes(path))}


def in_any_file(folder):
    """The words that have left any trace below a folder, even in a damaged line or a database's free pages."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {word for path in files for word in words_in(path.read_bytes() + plain_bytes(path))}


def journal_entries(archive):
    """The ids of the entries that an archive or a generation has a sound copy of."""
    lines = map(json.loads, sound_lines(archive / "truth/journal"))
    return {line["id"] for line in lines if line.get("type") == "entry"}


def generations_in(destination):
    """Oldest first."""
    return sorted((seal.parent for seal in destination.glob("*/*/generation.json")), key=lambda path: path.name)


def in_backups(destination):
    return {word for generation in generations_in(destination) for word in in_truth(generation)}
