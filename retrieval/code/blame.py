"""The answer to "why is this line here?"."""

from dataclasses import dataclass, field
from datetime import timedelta
from itertools import accumulate, groupby

from conversations import access
from conversations.lib.answers import Answer, described
from conversations.masking import masked, masked_line
from conversations.models import Event
from retrieval import threads
from retrieval.code import authorship, reasons
from retrieval.code.authorship import Authorship, Claim
from retrieval.code.reasons import Remark
from retrieval.code.repository import Origin, WorkingFile
from retrieval.threads import ThreadFacts

MAX_LINES_SHOWN = 6
LINE_WIDTH = 160
LONG_BEFORE = timedelta(days=7)
UNKNOWN = "No archived conversation is known to have written this. A person, a tool or a missing session may have."


@dataclass(frozen=True)
class LineWriter:
    thread: ThreadFacts
    event: int = field(metadata=described("The call that wrote the lines"))
    at: str | None
    tool: str
    path: str = field(metadata=described("The file, as the transcript names it"))
    prompt: Remark | None
    earlier_prompt: Remark | None = field(metadata=described("What was asked before a very short prompt"))
    explanation: Remark | None = field(metadata=described("What the agent said before the edit, or else after it"))
    conclusion: Remark | None = field(metadata=described("The agent's last reply in that turn"))


@dataclass(frozen=True)
class BlamedLines:
    """Neighbouring lines with one answer."""

    start: int
    end: int
    lines: list[str] = field(metadata=described("Their text, cut short. Empty for a token"))
    commit: str | None = field(metadata=described("Null if they are not committed, or git cannot tell"))
    confidence: str = field(metadata=described("sure, likely or unknown"))
    note: str = field(metadata=described("Why the answer is not sure"))
    writer: LineWriter | None


@dataclass(frozen=True)
class Blame(Answer):
    repo: str
    file: str
    ranges: list[BlamedLines]
    notices: list[str]

    def as_text(self) -> str:
        told: set[tuple[str, Remark]] = set()
        return "\n\n".join([*("\n".join(self._paragraph(blamed, told)) for blamed in self.ranges), *self.notices])

    def _paragraph(self, blamed: BlamedLines, told: set[tuple[str, Remark]]) -> list[str]:
        """Adds to `told` the remarks that it quotes, so that each is quoted once."""
        numbers = str(blamed.start) if blamed.start == blamed.end else f"{blamed.start}-{blamed.end}"
        commit = f"commit {blamed.commit[:10]}" if blamed.commit else "no commit"
        text = [f"{self.file}:{numbers} ({commit})"]
        for number, line in enumerate(blamed.lines[:MAX_LINES_SHOWN], start=blamed.start):
            text.append(f"{number:>6} | {line}".rstrip())
        if len(blamed.lines) > MAX_LINES_SHOWN:
            text.append("       | …")
        writer = blamed.writer
        if writer is None:
            return [*text, blamed.note]
        thread = writer.thread
        verb = "Written" if blamed.confidence == "sure" else "Probably written"
        details = ", ".join(filter(None, [(writer.at or "")[:10], thread.source]))
        text.append(f"{verb} in {thread.thread_id} {thread.title} ({details})")
        if blamed.note:
            text.append(f"  {blamed.note}")
        remarks = {
            "earlier prompt": writer.earlier_prompt,
            "prompt": writer.prompt,
            "explanation": writer.explanation,
            "conclusion": writer.conclusion,
        }
        for name, remark in remarks.items():
            if remark and (thread.thread_id, remark) not in told:
                text.append(f"  e{remark.event} {name}: {remark.text}")
                told.add((thread.thread_id, remark))
            elif remark and name == "prompt":
                text.append(f"  e{remark.event} {name}: as above")
        return [
            *text,
            f"  e{writer.event} {writer.tool}: threadark read {thread.thread_id} --around-event {writer.event}",
        ]


def explain(file: WorkingFile, first: int, last: int) -> Blame:
    lines = _with_blanks_joined(authorship.of_lines(file, first, last))
    texts = _shown_lines(file, first, last)
    ranges = []
    for _, group in groupby(lines, key=lambda line: _answer(line[1])):
        members = list(group)
        start = members[0][0]
        end = members[-1][0]
        ranges.append(_blamed(members[0][1], start, end, texts[start - first : end - first + 1]))
    notices = []
    if any(line.origin and line.origin.is_boundary for _, line in lines):
        notices.append("This is a shallow clone, so git cannot tell which commit brought in its older lines.")
    return Blame(masked(str(file.repository.root)), masked(file.path), ranges, notices)


def _with_blanks_joined(lines: list[Authorship]) -> list[tuple[int, Authorship]]:
    """Gives each line's number with its answer. A blank line has that of the line above, or at the top, below."""
    current = next((line for line in lines if not line.is_blank), lines[0])
    joined = []
    for line in lines:
        if not line.is_blank:
            current = line
        joined.append((line.number, current))
    return joined


def _answer(line: Authorship) -> tuple[object, ...]:
    return (line.claim.edit.event, _doubt(line.claim, line.origin), _commit(line)) if line.claim else (_commit(line),)


def _commit(line: Authorship) -> str | None:
    return line.origin.sha if line.origin and not line.origin.is_boundary else None


def _blamed(line: Authorship, start: int, end: int, texts: list[str]) -> BlamedLines:
    if line.claim is None:
        note = "A blank line cannot be traced. Give a range around it." if line.is_blank else UNKNOWN
        return BlamedLines(start, end, texts, _commit(line), "unknown", note, None)
    doubt = _doubt(line.claim, line.origin)
    return BlamedLines(start, end, texts, _commit(line), "likely" if doubt else "sure", doubt, _writer(line.claim))


def _doubt(claim: Claim, origin: Origin | None) -> str:
    if claim.is_after_commit:
        return "The edit is dated after the commit, so it may only have repeated what was there."
    if claim.edit.is_script:
        return "The text stands in a shell command that wrote to files."
    if not claim.is_same_file:
        return f"It was written in {masked_line(claim.edit.path, 200)}, and moved or copied since."
    if claim.match.is_partial and not claim.match.is_supported:
        return "The edit wrote only a part of the line."
    if origin and not origin.is_boundary and claim.edit.at and origin.authored_at - claim.edit.at > LONG_BEFORE:
        return "The edit is much older than the commit, so someone may have written the line again."
    return ""


def _writer(claim: Claim) -> LineWriter:
    event = Event.objects.get(pk=claim.edit.event)
    said = reasons.around(event)
    return LineWriter(
        thread=threads.facts(event.thread),
        event=event.number,
        at=threads.iso(event.at),
        tool=masked_line(event.tool, 60),
        path=masked(claim.edit.path),
        prompt=said.prompt,
        earlier_prompt=said.earlier_prompt,
        explanation=said.explanation,
        conclusion=said.conclusion,
    )


def _shown_lines(file: WorkingFile, first: int, last: int) -> list[str]:
    """A token opens the archive, not the disk, so it gets no text."""
    if access.current() != access.OWNER:
        return []
    starts = [0, *accumulate(len(line) + 1 for line in file.lines)]
    shown = []
    for index in range(first - 1, last):
        length = min(len(file.lines[index].rstrip()), LINE_WIDTH)
        # The rest of the file may show a line to be part of a secret.
        shown.append(masked(file.text, starts[index], starts[index] + length))
    return shown
