"""Adds a member to a JSON object or an item to a list, or removes one, changing no other character of the document."""

import json
import re
from dataclasses import dataclass

BETWEEN = re.compile(r"[\s,:]*")


@dataclass(frozen=True)
class _Member:
    name: str  # empty for an item of a list
    start: int
    value_start: int
    end: int


def insert(text: str, parents: list[str], name: str, value: object) -> str:
    return _add(text, parents, f"{json.dumps(name)}: ", value)


def append(text: str, parents: list[str], value: object) -> str:
    return _add(text, parents, "", value)


def remove(text: str, parents: list[str], name: str) -> str:
    _, members = _container(text, parents)
    position = max(number for number, member in enumerate(members) if member.name == name)
    return remove_item(text, parents, position)


def remove_item(text: str, parents: list[str], position: int) -> str:
    opening, members = _container(text, parents)
    if position:
        return text[: members[position - 1].end] + text[members[position].end :]
    if len(members) > 1:
        return text[: members[0].start] + text[members[1].start :]
    return text[: opening + 1] + text[members[0].end :]


def _add(text: str, parents: list[str], prefix: str, value: object) -> str:
    opening, members = _container(text, parents)
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r"\n([ \t]+)", text)
    step = indented[1] if indented else "  "
    member = f"\n{prefix}{json.dumps(value, indent=step)}"
    member = member.replace("\n", newline + step * (len(parents) + 1))
    if members:
        end = members[-1].end
        return text[:end] + "," + member + text[end:]
    return text[: opening + 1] + member + text[opening + 1 :]


def _container(text: str, parents: list[str]) -> tuple[int, list[_Member]]:
    opening = text.index("{")
    for name in parents:
        opening = {member.name: member for member in _members(text, opening)}[name].value_start
    return opening, _members(text, opening)


def _members(text: str, opening: int) -> list[_Member]:
    decoder = json.JSONDecoder()
    members = []
    end = opening + 1
    while text[start := _next_token(text, end)] not in "}]":
        name = ""
        value_start = start
        if text[opening] == "{":
            name, end = decoder.raw_decode(text, start)
            value_start = _next_token(text, end)
        _, end = decoder.raw_decode(text, value_start)
        members.append(_Member(name, start, value_start, end))
    return members


def _next_token(text: str, position: int) -> int:
    between = BETWEEN.match(text, position)
    return between.end() if between else position
