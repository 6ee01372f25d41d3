"""ChatGPT's account export."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Title,
    Unknown,
    as_dict,
    as_int,
    as_list,
    as_str,
    call_text,
    dicts,
    loads,
    moment,
    walk,
)
from ingest.providers.exports.account import AccountExport
from ingest.providers.exports.containers import ExportFile, safe_name
from ingest.providers.exports.tree import Message, TreeParser, attachment

ASSET_ID = re.compile(r"file[-_][A-Za-z0-9]+")
ASSET_NAMES = "conversation_asset_file_names.json"
MAX_NAMES_BYTES = 16 << 20
ASSET_FOLDERS = ("dalle-generations", "user-*")
INNER_ASSET_FOLDERS = ("audio", "image")  # in a folder of any name
CITATION = re.compile("【[^【】†]*†[^【】]*】|\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")
# A span that stands for a name in the sentence, unlike the others.
ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
TEXT_FIELDS = {
    "text": ("parts",),
    "multimodal_text": ("parts",),
    "code": ("text",),
    "execution_output": ("text",),
    "thoughts": ("thoughts",),
    "reasoning_recap": ("content",),
    "tether_quote": ("title", "url", "text"),
    "sonic_webpage": ("title", "url", "text"),
    "tether_browsing_display": ("result", "summary"),
    "system_error": ("name", "text"),
    "user_editable_context": ("user_profile", "user_instructions"),
    "model_editable_context": ("model_set_context",),
}


class ChatGptParser(TreeParser):
    def header(self, conversation: dict[str, Any]) -> Iterator[Item]:
        self.current_leaf = as_str(conversation.get("current_node"))
        yield Facts(model=as_str(conversation.get("default_model_slug")), at=moment(conversation.get("create_time")))
        if title := as_str(conversation.get("title")):
            yield Title(title)

    def message(self, key: str, data: dict[str, Any]) -> Message:
        message = as_dict(data.get("message"))
        model = as_str(as_dict(message.get("metadata")).get("model_slug"))
        return Message(key, as_str(data.get("parent")), moment(message.get("create_time")), model, _asset_ids(data))

    def content(self, data: dict[str, Any]) -> Iterator[Event | Unknown]:
        message = as_dict(data.get("message"))
        if not message:
            return
        content = as_dict(message.get("content"))
        metadata = as_dict(message.get("metadata"))
        form = as_str(content.get("content_type"))
        if form not in TEXT_FIELDS:
            yield Unknown(f"content/{form}")
        fields = TEXT_FIELDS.get(form, ("parts", "text"))
        yield _event(message, form, _text([content.get(name) for name in fields]))
        for upload in dicts(metadata.get("attachments")):
            yield attachment(as_str(upload.get("name")) or as_str(upload.get("id")))
        if report := _research_report(metadata):
            yield Event("assistant", _with_links(_text(as_dict(report.get("content")).get("parts")), report))


def _research_report(metadata: dict[str, Any]) -> dict[str, Any]:
    """Deep Research shows its report in a widget, whose state holds it as a message."""
    state = as_dict(metadata.get("chatgpt_sdk")).get("widget_state")
    return as_dict(as_dict(loads(state) if isinstance(state, str) else state).get("report_message"))


def _with_links(text: str, message: dict[str, Any]) -> str:
    """Replaces each citation's marker with links to the pages that it stands for, or with nothing."""
    metadata = as_dict(message.get("metadata"))
    links = {}
    for citation in dicts(metadata.get("citations")):  # the older form
        marker = text[as_int(citation.get("start_ix")) : as_int(citation.get("end_ix"))]
        links[marker] = _links([as_dict(citation.get("metadata"))])
    for reference in dicts(metadata.get("content_references")):
        pages = _links(dicts(reference.get("items")) or [reference])
        if shown := pages or as_str(reference.get("alt")):
            links[as_str(reference.get("matched_text"))] = shown
    return CITATION.sub(lambda marker: links.get(marker[0], ""), ENTITY.sub(r"\1", text))


def _links(pages: list[dict[str, Any]]) -> str:
    titles = {url: as_str(page.get("title")) or url for page in pages if (url := as_str(page.get("url")))}
    links = ", ".join(f"[{title}]({url})" for url, title in titles.items())
    return f"({links})" if links else ""


def _event(message: dict[str, Any], form: str, text: str) -> Event | Unknown:
    author = as_dict(message.get("author"))
    recipient = as_str(message.get("recipient"))
    role = as_str(author.get("role"))
    is_hidden = as_dict(message.get("metadata")).get("is_visually_hidden_from_conversation")
    if role == "tool":
        return Event("tool_result", text, tool=as_str(author.get("name")), failed=form == "system_error")
    if role == "assistant" and recipient not in ("", "all"):
        return Event("tool", call_text(as_dict(loads(text)) or text), tool=recipient)
    if role == "system" or is_hidden or form.endswith("_editable_context") or form == "system_error":
        return Event("system", text)
    if form in ("thoughts", "reasoning_recap"):
        return Event("thinking", text)
    if role == "assistant":
        return Event("assistant", _with_links(text, message))
    return Event("user", text) if role == "user" else Unknown(f"role/{role}")


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text, value)))
    if not isinstance(value, dict):
        return as_str(value)
    if value.get("content_type") == "image_asset_pointer":
        return "[image]"
    return _text([value.get(name) for name in ("text", "summary", "content")])


def _asset_ids(node: object) -> list[str]:
    message = as_dict(as_dict(node).get("message"))
    parts = dicts(as_dict(message.get("content")).get("parts"))
    # A voice turn wraps the pointers to its sound and its video.
    for part in list(parts):
        parts += dicts([*part.values(), *as_list(part.get("frames_asset_pointers"))])
    names = [part.get("asset_pointer") for part in parts]
    names += [upload.get("id") for upload in dicts(as_dict(message.get("metadata")).get("attachments"))]
    return [match[0] for name in names if (match := ASSET_ID.match(as_str(name).rpartition("://")[2]))]


class ChatGpt(AccountExport):
    name = "chatgpt"
    version = 2
    parser = ChatGptParser
    url = "https://chatgpt.com/c/"
    messages = "mapping"

    def id_of(self, conversation: dict[str, Any]) -> str:
        return as_str(conversation.get("conversation_id")) or as_str(conversation.get("id"))

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("update_time")) or moment(as_dict(data.get("message")).get("create_time"))

    def files_beside(self, folder: Path) -> list[Path]:
        entries = _assets_and_folders(folder, folder.stat().st_ctime_ns)
        inner = [entry for entry in entries if any(entry.match(pattern) for pattern in ASSET_FOLDERS)]
        inner += [entry / name for entry in entries if entry.is_dir() for name in INNER_ASSET_FOLDERS]
        below = [file for found in inner if found.is_dir() and found.resolve() == found for file in walk(found)]
        return [file for file in [*entries, *below] if _is_asset(file) and _is_plain(file)]

    def assets(self, members: Sequence[ExportFile]) -> dict[str, ExportFile]:
        original_names: dict[str, Any] = {}
        for member in members:
            if member.base_name == ASSET_NAMES:
                with member.open() as file:
                    original_names |= as_dict(loads(file.read(MAX_NAMES_BYTES)))
        assets = {}
        for member in members:
            if match := ASSET_ID.match(member.base_name):
                name = as_str(original_names.get(member.base_name))
                assets[match[0]] = replace(member, name=f"{match[0]}-{safe_name(name)}") if name else member
        return assets

    def assets_of(self, conversation: dict[str, Any]) -> list[str]:
        return [asset for node in as_dict(conversation["mapping"]).values() for asset in _asset_ids(node)]


@lru_cache(maxsize=1)
def _assets_and_folders(folder: Path, changed_at: int) -> list[Path]:
    """Remembered, since in a folder of single conversations every one of them asks."""
    return [entry for entry in folder.iterdir() if _is_asset(entry) or entry.is_dir()]


def _is_asset(file: Path) -> bool:
    return bool(ASSET_ID.match(file.name)) or file.name == ASSET_NAMES


def _is_plain(file: Path) -> bool:
    """Tells a real file from a link, which could lead out of the export."""
    return file.is_file() and not file.is_symlink()
