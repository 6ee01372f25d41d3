"""Tells the speakers of one aider run apart. Nothing in the file is escaped, so it goes by the shape of each line."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from conversations.provider import Event, Facts, Item, Operation, Parser, Record, Touch, Usage, as_str, moment

PROJECT = "project"
HEADER = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)")
PREFIX = re.compile(r"(####|>)(?: |$)")
MODEL = re.compile(r"(?:Main model|Models?): (\S+)")
COUNT = re.compile(r"(\d[\d,]{0,14}(?:\.\d+)?)([kM]?) (sent|received|cache write|cache hit)")
SCALES = {"": 1, "k": 1000, "M": 1_000_000}
FILE_NOTICES: list[tuple[re.Pattern[str], str, Operation]] = [
    (re.compile(r"Applied edit to (.+)"), "edit", "edit"),
    (re.compile(r"Added (.+) to (?:the chat|read-only files)\.?"), "add", "read"),
]
ADDED_OUTPUT = re.compile(r"Added \d+ lines? of output to the chat")  # It reads like the notice for a file.
OWN_PROMPTS = ("# Fix any errors below", "I ran this command:")
RELAYED_COMMAND = re.compile(r"/(?:ask|code|architect|context|help)\s+(.+)", re.DOTALL)

THINKING = re.compile(r"<(thinking-content-\w+)>(.*?)(?:</\1>|\Z)", re.DOTALL)
LINE_END = "  "  # aider ends what it writes itself with this

# A "report" is one message of aider's that runs over several lines.
Speaker = Literal["user", "system", "report", "assistant"]


class Line(NamedTuple):
    speaker: Speaker
    text: str
    record: Record


class AiderParser(Parser):
    model = ""
    relayed = ""  # the text of the last `/ask` or the like, which aider logs again as a prompt

    @cached_property
    def records(self) -> list[Record]:
        return []

    def expects_json(self, part: str) -> bool:
        return part == PROJECT

    def feed(self, record: Record) -> Iterator[Item]:
        if record.part == PROJECT:
            yield Facts(project=as_str(record.data.get("path")))
        else:
            self.records.append(record)

    def finish(self) -> Iterator[Item]:
        header = HEADER.match(self.records[0].text) if self.records else None
        # The time has no zone. It is read as UTC, so that a rebuild anywhere gives the same one.
        started = moment(header[1]) if header else None
        is_conversation = False
        for speaker, group in groupby(_lines(self.records[bool(header) :]), key=lambda line: line.speaker):
            lines = list(group)
            for item in self._output(lines) if speaker == "system" else self._message(speaker, lines):
                if isinstance(item, Event | Usage):
                    item.at = started
                if isinstance(item, Event) and item.kind in ("user", "assistant"):
                    is_conversation |= item.kind == "assistant" or not item.text.startswith("/")
                yield item
        yield Facts(at=started, model=self.model, is_noise=not is_conversation)

    def _message(self, speaker: Speaker, lines: list[Line]) -> Iterator[Event]:
        text = "\n".join(line.text for line in lines).strip()
        record = lines[0].record
        if not text:
            return
        if speaker == "assistant":
            self.relayed = ""
            if thinking := THINKING.match(text):
                # Numbered by its last line, so that the reply keeps the number of the first.
                yield Event("thinking", thinking[2].strip(), model=self.model, record=lines[-1].record)
                text = text[thinking.end() :].strip()
            yield Event("assistant", text, model=self.model, record=record)
        elif speaker == "report" or text.startswith(OWN_PROMPTS):
            yield Event("system", text, label="report", record=record)
        elif text not in (self.relayed, "<blank>"):
            command = RELAYED_COMMAND.fullmatch(text)
            self.relayed = command[1] if command else ""
            yield Event("user", text, record=record)

    def _output(self, lines: list[Line]) -> Iterator[Item]:
        for is_notice, group in groupby(lines, key=lambda line: _notice(line) is not None):
            block = list(group)
            if is_notice:
                yield from filter(None, map(_notice, block))
                continue
            yield Event("system", "\n".join(line.text for line in block), label="output", record=block[0].record)
            for line in block:
                if model := MODEL.match(line.text):
                    self.model = model[1]
                elif line.text.startswith("Tokens: "):
                    yield self._usage(line)

    def _usage(self, line: Line) -> Usage:
        counts = {
            name: round(float(number.replace(",", "")) * SCALES[scale])
            for number, scale, name in COUNT.findall(line.text)
        }
        read = counts.get("cache hit", 0)
        written = counts.get("cache write", 0)
        return Usage(
            f"{self.session_id}/{line.record.key}",
            None,
            self.model,
            input=max(counts.get("sent", 0) - read - written, 0),
            output=counts.get("received", 0),
            cache_read=read,
            cache_write=written,
        )


def _notice(line: Line) -> Event | None:
    if ADDED_OUTPUT.match(line.text):
        return Event("system", line.text, label="output", record=line.record)
    for notice, tool, operation in FILE_NOTICES:
        if match := notice.fullmatch(line.text):
            return Event("tool", line.text, tool=tool, touches=[Touch(match[1], operation)], record=line.record)
    return None


def _lines(records: list[Record]) -> Iterator[Line]:
    texts = [record.text for record in records]
    # Where an editor has trimmed the ends of aider's own lines, only code fences are left to go by.
    is_marked = any(map(_is_own_line, texts))
    in_reports = _lines_of_reports(texts)
    is_fenced = False
    for number, (text, record) in enumerate(zip(texts, records, strict=True)):
        prefix = PREFIX.match(text)
        if number in in_reports:
            yield Line("report", text if number - 1 in in_reports else text.removeprefix("> "), record)
        elif prefix and (text.endswith(LINE_END) if is_marked else not is_fenced):
            yield Line("system" if prefix[1] == ">" else "user", text[prefix.end() :].rstrip(), record)
        else:
            is_fenced ^= text.startswith("```")
            yield Line("assistant", text, record)


def _is_own_line(text: str) -> bool:
    return bool(PREFIX.match(text)) and text.endswith(LINE_END)


def _lines_of_reports(texts: list[str]) -> set[int]:
    """A report has `> ` on its first line only, and aider's line end on its last only.

    A reply may open with a quotation too, but a blank line parts it from what aider wrote before.
    """
    opening = next((number for number, text in enumerate(texts) if text.strip()), 0)
    found: set[int] = set()
    start = None
    for number, (text, following) in enumerate(pairwise([*texts, ""])):
        if _is_own_line(text):
            start = None
        elif start is None:
            may_start = number == opening or number - 1 in found or _is_own_line(texts[number - 1])
            start = number if may_start and text.startswith("> ") else None
        elif text.endswith(LINE_END) and (not following or PREFIX.match(following)):
            found.update(range(start, number + 1))
            start = None
    return found
