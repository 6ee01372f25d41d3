"""Tells records that look like conversation from bookkeeping, without knowing their format."""

import re

SPEAKER = re.compile(rb'"(?:role|type|sender)": ?"(?:user|assistant|human)"')
MIN_WORDS = 3


def has_prose(value: object) -> bool:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str) and value.count(" ", 0, 500) >= MIN_WORDS - 1:
            return True
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
    return False


def is_message(raw: bytes, value: object) -> bool:
    return bool(SPEAKER.search(raw)) and has_prose(value)
