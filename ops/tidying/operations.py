from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from conversations import access
from conversations.lib.answers import Answer
from conversations.lib.command import counted
from conversations.lib.errors import ArchiveError, UsageError, WriteError
from conversations.lib.operations import operation
from conversations.lib.options import option
from conversations.masking import masked
from ingest.capture.records import plain
from ops.tidying import quarantine, survey

NAMES_FOR_A_REASON = 3
USUAL_DAYS = 30


@dataclass(frozen=True)
class TidyRequest:
    days: int = option(USUAL_DAYS, int, "how long a file must have been unchanged", minimum=1)
    apply: bool = option(False, bool, "move them to the quarantine")
    undo: bool = option(False, bool, "put the last batch back")
    limit: int = option(100, int, "files to name under each heading", minimum=1, text_only=True)


@dataclass(frozen=True)
class Download:
    name: str
    bytes: int
    action: str  # move, keep, import, moved or restored
    reason: str


@dataclass(frozen=True)
class Tidying(Answer):
    folder: str
    batch: str | None = None
    files: list[Download] = field(default_factory=list)


def _as_text(request: TidyRequest) -> str:
    from rich.filesize import decimal

    tidying = tidy(request)
    headings = {
        "restored": f"Put back in {tidying.folder}",
        "moved": f"Moved to {tidying.batch}",
        survey.MOVE: f"Would move from {tidying.folder}",
        survey.IMPORT: "Not imported yet, so left",
    }
    lines = []
    for action, heading in headings.items():
        if files := [file for file in tidying.files if file.action == action]:
            lines.append(f"{heading}: {counted(len(files), 'file')}, {decimal(sum(file.bytes for file in files))}")
            lines += _cut([f"{file.name} ({file.reason})" if file.reason else file.name for file in files], request)
    if kept := [file for file in tidying.files if file.action == survey.KEEP]:
        lines.append(f"Left in place: {len(kept):,}")
        lines += _cut(_by_reason(kept), request)
    return "\n".join([*lines, _ending(request, tidying)]).rstrip()


def _by_reason(files: list[Download]) -> list[str]:
    """Names a few files for each reason, since most of a Downloads folder is kept for the same one."""
    lines = []
    for reason, count in Counter(file.reason for file in files).items():
        names = [file.name for file in files if file.reason == reason][:NAMES_FOR_A_REASON]
        more = f" and {count - len(names):,} more" if count > len(names) else ""
        lines.append(f"{', '.join(names)}{more} ({reason})")
    return lines


def _cut(lines: list[str], request: TidyRequest) -> list[str]:
    more = [f"… and {len(lines) - request.limit:,} more. --limit shows them."] if len(lines) > request.limit else []
    return ["  " + " ".join(line.splitlines()) for line in [*lines[: request.limit], *more]]


def _ending(request: TidyRequest, tidying: Tidying) -> str:
    actions = {file.action for file in tidying.files}
    if request.undo and not tidying.batch:
        return "There is nothing to put back."
    if request.undo:
        return "" if actions else "The last batch was empty. Run this again for the one before."
    if "moved" in actions:
        return "Nothing was deleted. `threadark tidy --undo` puts them back."
    if survey.MOVE in actions:
        # Without the same age, the command would move other files than these.
        days = "" if request.days == USUAL_DAYS else f" --days {request.days}"
        return f"Nothing was changed. `threadark tidy{days} --apply` moves them to a quarantine."
    return "There is nothing to move."


@operation(
    role=access.WRITER,
    tool="tidy",
    tool_help="Preview which files in the user's Downloads are old and in no open workstream. "
    "Once the user has agreed, apply moves them to a quarantine. Nothing is deleted.",
    is_local=True,
    text=_as_text,
)
def tidy(request: TidyRequest) -> Tidying:
    """Preview which files in Downloads are old and belong to no open workstream. Nothing is ever deleted."""
    if request.apply and request.undo:
        raise UsageError("Give apply or undo, not both.")
    folder = survey.downloads_folder()
    if not (request.apply or request.undo):
        return _described(folder, None, survey.verdicts(folder, request.days), [])
    with quarantine.locked(folder):
        try:
            return _undo(folder) if request.undo else _apply(folder, request.days)
        except (OSError, WriteError) as error:
            cause = error.__cause__ if isinstance(error, WriteError) else error
            raise ArchiveError(
                f"Tidying stopped: {masked(plain(cause))}. Each file is still in {folder}, or in {quarantine.NAME} "
                "there. Mend that and run the command again, or `threadark tidy --undo`."
            ) from error


def _apply(folder: Path, days: int) -> Tidying:
    verdicts = survey.verdicts(folder, days)
    chosen = {verdict.path: (verdict.status, verdict.reason) for verdict in verdicts if verdict.action == survey.MOVE}
    batch, moved = quarantine.put_away(folder, chosen) if chosen else (None, [])
    return _described(folder, batch, verdicts, moved)


def _undo(folder: Path) -> Tidying:
    batch, places = quarantine.put_back(folder) or (None, {})
    files = []
    for held, place in places.items():
        reason = "" if place.name == held.name else f"the name {_shown(held.name)} was taken"
        files.append(Download(_shown(place.name), place.lstat().st_size, "restored", reason))
    return Tidying(_shown(folder), _shown(batch) if batch else None, files)


def _described(folder: Path, batch: Path | None, verdicts: list[survey.Verdict], moved: list[Path]) -> Tidying:
    files = []
    gone = set(moved)
    for verdict in verdicts:
        action, reason = verdict.action, verdict.reason
        if verdict.path in gone:
            action = "moved"
        elif batch and action == survey.MOVE:
            action, reason = survey.KEEP, "it changed just now"
        files.append(Download(_shown(verdict.path.name), verdict.status.st_size, action, _shown(reason)))
    return Tidying(_shown(folder), _shown(batch) if batch else None, files)


def _shown(name: object) -> str:
    return masked(plain(name))
