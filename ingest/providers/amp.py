"""Amp: the threads that older versions kept on disk, and the prompt history, which is all that newer ones keep."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

from conversations.provider import (
    Bundle,
    Document,
    Event,
    Facts,
    Item,
    Kind,
    LineFile,
    Machine,
    Parser,
    Provider,
    Record,
    Resumable,
    Returning,
    Session,
    SourceError,
    Title,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_list,
    as_str,
    block_events,
    content_text,
    dicts,
    file_path,
    fingerprint,
    loads,
    moment,
    walk,
)

THREAD = "thread"
HISTORY = "history"
THREAD_ID = re.compile(rb'"id"\s*:\s*"T-')
HEAD_BYTES = 1 << 16
SPEAKERS: dict[str, Kind] = {"user": "user", "assistant": "assistant"}
COMMON_BLOCKS = {"text", "thinking", "redacted_thinking", "tool_use", "image"}
FAILURES = {"error", "cancelled", "rejected-by-user"}


class AmpParser(Parser):
    def feed(self, record: Record) -> Iterator[Item]:
        data = as_dict(record.data)
        if record.part == HISTORY:
            yield from _prompt(data)
        elif record.key:
            yield from self._message(record.key, data)
        else:
            yield from _header(data)

    def _message(self, key: str, message: dict[str, Any]) -> Iterator[Item]:
        usage = as_dict(message.get("usage"))
        at = _time_of(message)
        model = as_str(usage.get("model"))
        content = message.get("content")
        speaker = SPEAKERS.get(as_str(message.get("role")), "system")
        if "content" not in message:
            yield Unknown(f"message/{as_str(message.get('role'))}")
        for block in dicts(content) or [{"type": "text", "text": as_str(content)}]:
            for item in _block(block, speaker):
                if isinstance(item, Event):
                    item.at = at
                    item.model = model
                yield item
        if usage:
            # A fork copies its parent's replies with their times, so a time names a reply in any thread.
            yield Usage(
                f"{usage.get('timestamp') or self.session_id}/{key}",
                at,
                model,
                input=as_int(usage.get("inputTokens")),
                output=as_int(usage.get("outputTokens")),
                cache_read=as_int(usage.get("cacheReadInputTokens")),
                cache_write=as_int(usage.get("cacheCreationInputTokens")),
            )


def _prompt(line: dict[str, Any]) -> Iterator[Item]:
    if "text" not in line:
        yield Unknown("history line without text")
        return
    directory = file_path(line.get("cwd"))
    yield Title(f"Prompt history of {directory or 'an unknown directory'}")
    yield Event("user", as_str(line["text"]), cwd=directory)


def _header(thread: dict[str, Any]) -> Iterator[Item]:
    start = as_dict(as_dict(thread.get("env")).get("initial"))
    tree = next(iter(dicts(start.get("trees"))), {})
    models = (tag.removeprefix("model:") for tag in map(as_str, as_list(start.get("tags"))) if tag.startswith("model:"))
    yield Facts(
        project=file_path(tree.get("uri")),
        branch=as_str(as_dict(tree.get("repository")).get("ref")).removeprefix("refs/heads/"),
        model=next(models, ""),
        at=_time_of(thread),
    )
    if title := as_str(thread.get("title")):
        yield Title(title)


def _block(block: dict[str, Any], speaker: Kind) -> Iterator[Item]:
    kind = as_str(block.get("type"))
    if kind in COMMON_BLOCKS:
        yield from block_events(block, speaker)
    elif kind == "tool_result":
        run = as_dict(block.get("run"))
        result = run.get("result") or run.get("error") or run.get("reason")
        failed = as_str(run.get("status")) in FAILURES or bool(as_dict(result).get("exitCode"))
        yield Event("tool_result", content_text(result), call_id=as_str(block.get("toolUseID")), failed=failed)
    elif kind == "summary":
        yield Event("summary", content_text(block.get("summary")))
    else:
        yield Unknown(f"block/{kind}")


def _time_of(data: dict[str, Any]) -> datetime | None:
    sent = as_dict(data.get("meta")).get("sentAt")
    answered = as_dict(data.get("usage")).get("timestamp")
    return moment(sent or answered or data.get("created"))


class Amp(Provider):
    name = "amp"
    version = 2
    parser = AmpParser
    expected = ("threads/*.json",)

    def stores(self, machine: Machine) -> list[Path]:
        return [machine.folder("XDG_DATA_HOME", ".local/share") / "amp"]

    def scan(self, store: Path) -> Iterator[Bundle]:
        yield from (
            Bundle(store, [file]) for file in walk(store / "threads") if file.suffix == ".json" or file.is_dir()
        )
        yield Bundle(store, [store / "history.jsonl"])

    def claim(self, path: Path) -> Bundle | None:
        head = _head(path)
        if _is_history(head) or (THREAD_ID.search(head) and _thread(path)):
            store = path.parents[1] if path.parent.name == "threads" else path.parent
            return Bundle(store, [path])
        return None

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        (file,) = bundle.files
        if thread := _thread(file):
            yield Session(thread["id"], [Document(THREAD, bundle.root, file, thread, "messages", "messageId")])
        elif file.name == "history.jsonl" or _is_history(_head(file)):
            yield from _histories(bundle.root, file)
        else:
            raise SourceError("it is not a whole Amp thread. It is read again when it changes")

    def resume(self, thread: Resumable) -> str | None:
        return thread.command("amp", "threads", "continue", thread.session_id) if THREAD in thread.parts else None

    def restored_path(self, file: Returning) -> PurePosixPath | None:
        return PurePosixPath("threads", file.path.name) if file.path.suffix == ".json" else None

    def caveat(self, store: Path) -> str | None:
        if not store.is_dir():
            return None
        return (
            "Since about March 2026 Amp keeps replies on its server, and only prompts on this machine. "
            "To archive a whole thread, save `amp threads export ID` to a file and ingest that."
        )

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return _time_of(data)


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(HEAD_BYTES)


def _is_history(head: bytes) -> bool:
    return as_dict(loads(head.partition(b"\n")[0])).keys() == {"text", "cwd"}


def _thread(file: Path) -> dict[str, Any]:
    thread = as_dict(loads(file.read_bytes()))
    return thread if as_str(thread.get("id")).startswith("T-") and isinstance(thread.get("messages"), list) else {}


def _histories(root: Path, file: Path) -> Iterator[Session]:
    """A prompt has no id or time, so its directory is all that groups it with others."""
    lines: dict[str, list[bytes]] = defaultdict(list)
    with file.open("rb") as stream:
        for line in stream:
            prompt = as_dict(loads(line))
            if prompt or (line.strip() and line.endswith(b"\n")):  # Otherwise it is still being written.
                lines[file_path(prompt.get("cwd"))].append(line)
    for directory, prompts in lines.items():
        part = LineFile(HISTORY, root, file, opener=partial(BytesIO, b"".join(prompts)))
        yield Session(f"history-{fingerprint(directory) % 2**64:016x}", [part])
