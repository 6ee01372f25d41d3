"""Puts an archived session in the form that OpenCode's export prints and its import reads."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from conversations.provider import HarnessImport, as_dict, loads
from ingest.providers.opencode.parser import ATTACHMENTS, EXPORT, TREE, V1, V2

Fields = dict[str, Any]
IMPORT_V1 = ("opencode", "import")
# Without the flag, it would start OpenCode's background service and leave it running.
IMPORT_V2 = ("opencode", "session", "import", "--standalone")


def prepare(parts: Mapping[str, bytes]) -> HarnessImport | None:
    """The newest generation that holds the session is used."""
    if any(name.startswith(ATTACHMENTS) for name in parts):
        return None  # Its messages would refer to blobs that the import does not take.
    v2_rows = _rows_by_kind(parts.get(V2, b""))
    if v2_rows["session"]:
        return HarnessImport(IMPORT_V2, _from_v2_rows(v2_rows))
    v1_rows = _rows_by_kind(parts.get(V1, b""))
    if v1_rows["session"]:
        return HarnessImport(IMPORT_V1, _from_v1_rows(v1_rows))
    if EXPORT in parts:
        is_v2 = "location" in loads(parts[EXPORT])["info"]
        return HarnessImport(IMPORT_V2 if is_v2 else IMPORT_V1, parts[EXPORT])
    if f"{TREE}/session" in parts:
        return HarnessImport(IMPORT_V1, _from_tree(parts))
    return None


def _rows_by_kind(lines: bytes) -> dict[str, list[Fields]]:
    rows = defaultdict(list)
    for line in lines.splitlines():
        record = loads(line)
        kind, _, _ = record["key"].partition("/")
        rows[kind].append(record["value"])
    return rows


def _from_v2_rows(rows: dict[str, list[Fields]]) -> bytes:
    row = rows["session"][0]
    tokens = {
        "input": row.get("tokens_input", 0),
        "output": row.get("tokens_output", 0),
        "reasoning": row.get("tokens_reasoning", 0),
        "cache": {"read": row.get("tokens_cache_read", 0), "write": row.get("tokens_cache_write", 0)},
    }
    session = _session_info(row) | {
        "projectID": row.get("project_id"),
        "location": {"directory": row.get("directory")},
        "cost": row.get("cost", 0),
        "tokens": tokens,
    }
    in_order = sorted(rows["message"], key=lambda message: message.get("seq", 0))
    messages = [_fields(message) | {"type": message.get("type")} for message in in_order]
    return json.dumps({"info": session, "messages": messages}).encode()


def _from_v1_rows(rows: dict[str, list[Fields]]) -> bytes:
    row = rows["session"][0]
    session = _session_info(row) | {"slug": row.get("slug"), "version": row.get("version")}
    if permission := row.get("permission"):
        session["permission"] = loads(permission)
    owner = {"sessionID": row["id"]}
    messages = [_fields(message) | owner for message in rows["message"]]
    message_parts = [_fields(part) | owner | {"messageID": part.get("message_id")} for part in rows["part"]]
    return _v1_document(session, messages, message_parts)


def _from_tree(files: Mapping[str, bytes]) -> bytes:
    def values_below(folder: str) -> list[Fields]:
        return [as_dict(loads(content)) for name, content in files.items() if name.startswith(f"{TREE}/{folder}/")]

    session = as_dict(loads(files[f"{TREE}/session"]))
    session.setdefault("slug", session.get("id"))  # Early sessions had none.
    return _v1_document(session, values_below("message"), values_below("part"))


def _fields(row: Fields) -> Fields:
    return as_dict(row.get("data")) | {"id": row["id"]}


def _session_info(row: Fields) -> Fields:
    """What both generations have. A session that was put away comes back as a live one."""
    info = {
        "id": row["id"],
        "parentID": row.get("parent_id"),
        "title": row.get("title"),
        "agent": row.get("agent"),
        "model": loads(row.get("model") or "null"),
        "revert": row.get("revert"),
        "time": {"created": row.get("time_created"), "updated": row.get("time_updated")},
    }
    return {name: value for name, value in info.items() if value is not None}


def _v1_document(session: Fields, messages: list[Fields], message_parts: list[Fields]) -> bytes:
    parts_by_message = defaultdict(list)
    for part in message_parts:
        parts_by_message[part.get("messageID")].append(part)
    entries = [{"info": message, "parts": parts_by_message[message.get("id")]} for message in messages if message]
    return json.dumps({"info": session, "messages": entries}).encode()
