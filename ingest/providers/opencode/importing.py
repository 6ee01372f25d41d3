"""Puts an archived 1.x session in the form that `opencode export` prints and `opencode import` reads."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from conversations.provider import as_dict, loads
from ingest.providers.opencode.parser import EXPORT, TREE, V1

Fields = dict[str, Any]


def export_document(parts: Mapping[str, bytes]) -> bytes | None:
    """The newest generation is used. A session that only 2.x held has no such form."""
    if V1 in parts:
        return _from_rows(parts[V1])
    if EXPORT in parts:
        return parts[EXPORT]
    if f"{TREE}/session" in parts:
        return _from_tree(parts)
    return None


def _from_rows(lines: bytes) -> bytes | None:
    session = None
    messages = []
    message_parts = []
    for line in lines.splitlines():
        record = loads(line)
        row = record["value"]
        fields = as_dict(row.get("data")) | {"id": row["id"], "sessionID": row.get("session_id")}
        if record["key"].startswith("session/"):
            session = _session_info(row)
        elif record["key"].startswith("message/"):
            messages.append(fields)
        else:
            message_parts.append(fields | {"messageID": row["message_id"]})
    return _document(session, messages, message_parts) if session else None


def _from_tree(files: Mapping[str, bytes]) -> bytes:
    def values_below(folder: str) -> list[Fields]:
        return [as_dict(loads(content)) for name, content in files.items() if name.startswith(f"{TREE}/{folder}/")]

    session = as_dict(loads(files[f"{TREE}/session"]))
    session.setdefault("slug", session.get("id"))  # Early sessions had none, and the import insists on one.
    return _document(session, values_below("message"), values_below("part"))


def _session_info(row: Fields) -> Fields:
    """The import fills in the project and the directory. A session that was put away comes back as a live one."""
    info = {
        "id": row["id"],
        "slug": row.get("slug"),
        "parentID": row.get("parent_id"),
        "title": row.get("title"),
        "version": row.get("version"),
        "agent": row.get("agent"),
        "model": loads(row.get("model") or "null"),
        "permission": loads(row.get("permission") or "null"),
        "revert": row.get("revert"),
        "time": {"created": row.get("time_created"), "updated": row.get("time_updated")},
    }
    return {name: value for name, value in info.items() if value is not None}


def _document(session: Fields, messages: list[Fields], message_parts: list[Fields]) -> bytes:
    parts_by_message = defaultdict(list)
    for part in message_parts:
        parts_by_message[part.get("messageID")].append(part)
    entries = [{"info": message, "parts": parts_by_message[message.get("id")]} for message in messages if message]
    return json.dumps({"info": session, "messages": entries}).encode()
