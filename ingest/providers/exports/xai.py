"""xAI's account export, of the chats on grok.com."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Title,
    as_dict,
    as_list,
    as_str,
    call_text,
    dicts,
    moment,
    walk,
)
from ingest.providers.exports.account import AccountExport
from ingest.providers.exports.containers import ExportFile
from ingest.providers.exports.tree import PERSON, Message, TreeParser, attachment, in_turns

ASSET_FOLDER = "prod-mc-asset-server"
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class XaiParser(TreeParser):
    def header(self, conversation: dict[str, Any]) -> Iterator[Item]:
        about = as_dict(conversation.get("conversation"))
        self.current_leaf = as_str(about.get("leaf_response_id"))
        yield Facts(at=_time(about.get("create_time")))
        if title := as_str(about.get("title")):
            yield Title(title)

    def message(self, key: str, data: dict[str, Any]) -> Message:
        response = _response(data)
        return Message(
            as_str(response.get("_id")) or key,
            as_str(response.get("parent_response_id")),
            _time(response.get("create_time")),
            as_str(response.get("model")),
            _asset_ids(response),
            PERSON if as_str(response.get("sender")).lower() == PERSON else "assistant",
        )

    def link(self) -> None:
        if not any(message.parent for message in self.messages):
            for before, message in pairwise(in_turns(self.messages)):
                message.parent = before.id

    def content(self, data: dict[str, Any]) -> Iterator[Event]:
        response = _response(data)
        is_human = as_str(response.get("sender")).lower() == PERSON
        yield Event("thinking", as_str(response.get("thinking_trace")) or call_text(response.get("steps")))
        yield Event("tool_result", call_text(response.get("web_search_results")).strip(), tool="web_search")
        images = ["[image]" for _ in as_list(response.get("generated_image_urls"))]
        yield Event("user" if is_human else "assistant", "\n".join([as_str(response.get("message")), *images]).strip())
        yield Event("system", call_text(response.get("error") or None), label="error")
        yield from (attachment(as_str(asset)) for asset in as_list(response.get("file_attachments")))


def _response(data: dict[str, Any]) -> dict[str, Any]:
    return as_dict(data.get("response")) or data


def _asset_ids(response: dict[str, Any]) -> list[str]:
    images = UUID.findall(call_text(response.get("generated_image_urls")))
    return [*map(as_str, as_list(response.get("file_attachments"))), *images]


def _time(value: object) -> datetime | None:
    """Reads a plain time, or one in MongoDB's wrapping."""
    for wrapper in ("$date", "$numberLong"):
        value = as_dict(value).get(wrapper, value)
    return moment(float(value) if isinstance(value, str) and value.isdecimal() else value)


class Xai(AccountExport):
    name = "xai"
    version = 2
    parser = XaiParser
    url = "https://grok.com/c/"
    messages = "responses"

    def id_of(self, conversation: dict[str, Any]) -> str:
        return as_str(as_dict(conversation.get("conversation")).get("id"))

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return _time(as_dict(data.get("conversation")).get("modify_time")) or _time(_response(data).get("create_time"))

    def files_beside(self, folder: Path) -> list[Path]:
        return [] if (folder / ASSET_FOLDER).is_symlink() else list(walk(folder / ASSET_FOLDER))

    def assets(self, members: Sequence[ExportFile]) -> dict[str, ExportFile]:
        assets = {}
        for member in members:
            if below := member.name.partition(f"{ASSET_FOLDER}/")[2].lstrip("/"):
                # An asset is a file named by its id, or a folder so named whose file is always called `content`.
                assets[re.split(r"[/.]", below)[0]] = replace(member, name=below.replace("/", "-"))
        return assets

    def assets_of(self, conversation: dict[str, Any]) -> list[str]:
        return [asset for data in dicts(conversation["responses"]) for asset in _asset_ids(_response(data))]
