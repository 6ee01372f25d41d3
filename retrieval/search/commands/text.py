"""The runs and the earlier error that stand above a search's threads, as text."""

from datetime import datetime

from retrieval import threads
from retrieval.search.commands.errors import EarlierError
from retrieval.search.commands.runs import CommandRun
from retrieval.search.request import SearchRequest
from retrieval.search.results import ResultPage

# Shares of the budget. The first run may take more than the rest, so that a long command is still whole.
FIRST_SHARE = 0.5
RUNS_SHARE = 0.25
MIN_BUDGET = 1000  # Below this, the threads need all of it.
LONGEST_IN_LIST = 400


def opening(request: SearchRequest, page: ResultPage) -> str:
    """Ends with an empty line, unless there is nothing to say."""
    if request.budget < MIN_BUDGET or request.output == "count":
        return ""
    most = int(FIRST_SHARE * request.budget)
    if page.earlier_error:
        return "\n".join(_fitting(_error_blocks(page.earlier_error), most)) + "\n\n"
    if not page.runs:
        return ""
    blocks = [_block(run, most // 2 + LONGEST_IN_LIST // 2) for run in page.runs]
    return "\n".join(_fitting(blocks, int(RUNS_SHARE * request.budget)))[:most] + "\n\n"


def listing(request: SearchRequest, page: ResultPage) -> str:
    """Runs alone, for a request that has filters and no query."""
    blocks = [_block(run, LONGEST_IN_LIST) for run in page.runs]
    room_for_ending = 50
    shown = _fitting(blocks, request.budget - room_for_ending)
    if len(shown) < len(blocks):
        shown.append(f"[{len(blocks) - len(shown)} more did not fit: raise max_chars.]")
    elif len(blocks) == request.limit:
        shown.append(f"[More: page={request.page + 1}]")
    return "\n".join(shown)[: request.budget - 1]


def _error_blocks(earlier: EarlierError) -> list[str]:
    heading = f"This error was seen before (confidence {earlier.confidence:.2f}):"
    blocks = [f"{heading}\n{_block(earlier.run, LONGEST_IN_LIST // 2, earlier.line)}"]
    fix = earlier.fix
    if fix is None:
        return [*blocks, "No later run of it is known to have worked."]
    blocks.append(f"It next worked at:\n{_block(fix.worked, LONGEST_IN_LIST)}")
    if fix.edits or fix.commands:
        blocks.append("In between:")
    folder = f"{earlier.run.directory}/"
    blocks += [f"  e{edit.event} edited {edit.path.removeprefix(folder)}" for edit in fix.edits]
    blocks += [f"  e{run.event} {_command(run, LONGEST_IN_LIST // 2)}" for run in fix.commands]
    return blocks


def _block(run: CommandRun, longest: int, error: str = "") -> str:
    day = threads.local(datetime.fromisoformat(run.at)) if run.at else ""
    seconds = round((run.duration_ms or 0) / 1000)
    facts = [day, f"{seconds:,} s" if seconds else "", f"in {run.directory}" if run.directory else ""]
    lines = [f"{run.thread_id} e{run.event} {run.outcome} ({', '.join(filter(None, facts))})".removesuffix(" ()")]
    lines.append(f"  {_command(run, longest)}")
    if line := error or run.error or run.output:
        lines.append(f"  → {line}")
    return "\n".join(lines)


def _command(run: CommandRun, longest: int) -> str:
    """Further lines are not indented, which would spoil a here-document for whoever copies it."""
    if not run.command:
        return f"{run.tool} {run.path.removeprefix(f'{run.directory}/')}".rstrip()
    if len(run.command) <= longest:
        return f"$ {run.command}"
    return f"$ {run.command[: longest // 2].splitlines()[0]}… [cut: read e{run.event} for all of it]"


def _fitting(blocks: list[str], room: int) -> list[str]:
    """The first block, and as many of the next as there is room for."""
    kept = blocks[:1]
    for block in blocks[1:]:
        if len("\n".join([*kept, block])) > room:
            break
        kept.append(block)
    return kept
