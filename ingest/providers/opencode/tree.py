"""The generation that kept each session, message and part in a JSON file of its own."""

from pathlib import Path

from conversations.provider import Bundle, Session, SourceError, WholeFile, as_dict, as_str, loads, walk
from ingest.providers.opencode.parser import TREE


def bundle(root: Path, session_file: Path) -> Bundle:
    messages = _messages(session_file, session_file.stem)
    parts = [part for message in messages for part in _parts(session_file, message.parent.name, message.stem)]
    return Bundle(root, [session_file, *messages, *parts])


def session(root: Path, session_file: Path) -> Session:
    """Follows the ids inside the files, which holds even where a file has been renamed."""
    header = as_dict(loads(session_file.read_bytes()))
    if not (session_id := as_str(header.get("id"))):
        raise SourceError("it is not a whole OpenCode session. It is read again when it changes")
    files = {"session": session_file}
    for message in _messages(session_file, session_id):
        message_id = as_str(as_dict(loads(message.read_bytes())).get("id")) or message.stem
        files[f"message/{message_id}"] = message
        files |= {f"part/{message_id}/{part.stem}": part for part in _parts(session_file, session_id, message_id)}
    parts = [WholeFile(f"{TREE}/{name}", root, file) for name, file in files.items()]
    return Session(session_id, parts, parent=as_str(header.get("parentID")) or None)


def _is_earliest(session_file: Path) -> bool:
    return session_file.parent.name == "info"


def _messages(session_file: Path, session_id: str) -> list[Path]:
    return _files(session_file.parents[1 if _is_earliest(session_file) else 2] / "message", session_id)


def _parts(session_file: Path, session_id: str, message_id: str) -> list[Path]:
    if _is_earliest(session_file):
        return _files(session_file.parents[1] / "part", session_id, message_id)
    return _files(session_file.parents[2] / "part", message_id)


def _files(folder: Path, *ids: str) -> list[Path]:
    if any("/" in name or name in (".", "..") for name in ids):
        return []  # An id comes out of a file, and must not lead out of the store.
    return [file for file in walk(folder.joinpath(*ids)) if file.suffix == ".json"]
