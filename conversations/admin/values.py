"""Fields as the admin shows them: masked, and in local time."""

import json
from datetime import datetime
from typing import Any

from django.db.models import JSONField, Model
from django.urls import reverse
from django.utils.html import format_html

from conversations.masking import masked, masked_line

CELL_WIDTH = 100
MAX_SHOWN = 200_000  # characters


def address(model: type[Model], page: str, *parts: object) -> str:
    return reverse(f"admin:conversations_{model._meta.model_name}_{page}", args=parts)


def link(label: object, url: str) -> str:
    return format_html('<a href="{}">{}</a>', url, label)


def brief(row: Model, field: Any) -> str:
    return _related(row, field) or masked_line(_text(row, field), CELL_WIDTH)


def whole(row: Model, field: Any) -> str:
    return _related(row, field) or excerpt(_text(row, field))


def excerpt(text: str) -> str:
    start = masked(text, 0, MAX_SHOWN)
    return f"{start}\n… cut at {MAX_SHOWN:,} characters" if len(text) > MAX_SHOWN else start


def json_text(value: object) -> str:
    """Strings are masked before escapes can disguise a secret. Mask the result too: a key may be what betrays one."""
    return json.dumps(_masked_strings(value), indent=2, ensure_ascii=False).encode(errors="replace").decode()


def _masked_strings(value: object) -> object:
    if isinstance(value, dict):
        return {masked(key): _masked_strings(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_masked_strings(member) for member in value]
    return masked(value) if isinstance(value, str) else value


def _related(row: Model, field: Any) -> str:
    if not field.is_relation:
        return ""
    key = field.value_from_object(row)
    return link(key, address(field.related_model, "change", key))


def _text(row: Model, field: Any) -> str:
    value = field.value_from_object(row)
    if value is None:
        return ""
    if isinstance(field, JSONField):
        return json_text(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        try:
            return f"{value.astimezone():%Y-%m-%d %H:%M:%S}"
        except (OverflowError, ValueError):  # At either end of the calendar.
            return value.isoformat(" ", "seconds")
    return str(value)
