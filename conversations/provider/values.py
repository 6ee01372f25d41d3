"""Reads values out of records whose shape no vendor has promised."""

import json
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

import orjson
from xxhash import xxh3_64_intdigest

MAX_COUNT = 1 << 48


def loads(data: bytes | str) -> Any:
    """Parses JSON as harnesses really write it. Returns None if it is not JSON; strings are always valid Unicode."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        pass
    # The fast parser refuses a BOM, bad UTF-8, raw control characters and half a surrogate pair.
    text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
    try:
        value = json.loads(text, strict=False, parse_constant=lambda _: None)
        return orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_str(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_int(value: object) -> int:
    """A count: anything that is not a plausible one is 0."""
    return int(value) if isinstance(value, (int, float)) and 0 < value < MAX_COUNT else 0


def dicts(value: object) -> list[dict[str, Any]]:
    """The objects in a list."""
    return [item for item in as_list(value) if isinstance(item, dict)]


def file_path(uri: object) -> str:
    """The path in a `file://` URI, or in an editor's URI for a remote folder. A plain path is returned as it is."""
    text = as_str(uri)
    return unquote("/" + text.partition("://")[2].partition("/")[2]) if "://" in text else text


def moment(value: object) -> datetime | None:
    """An ISO 8601 time (UTC unless it says otherwise), or seconds or milliseconds since 1970."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        elif isinstance(value, (int, float)) and value > 1:
            time = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    return time if 1970 < time.year < 9000 else None


def fingerprint(text: str) -> int:
    """A stable, signed 64-bit hash."""
    return xxh3_64_intdigest(text.encode(errors="replace")) - (1 << 63)
