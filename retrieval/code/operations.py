import re
from dataclasses import dataclass

from conversations import index
from conversations.lib.command import counted
from conversations.lib.errors import NotFoundError, UsageError
from conversations.lib.operations import operation
from conversations.lib.options import REQUIRED, option
from conversations.masking import masked_line
from retrieval import threads
from retrieval.code.blame import Blame, explain
from retrieval.code.repository import working_file

MAX_LINES = 500
LOCATION = re.compile(r"(?P<file>.+):(?P<first>\d{1,12})(?:[-,](?P<last>\d{1,12}))?")


@dataclass(frozen=True)
class BlameRequest:
    location: str = option(REQUIRED, str, "FILE:LINE or FILE:FIRST-LAST", positional=True, metavar="FILE:LINE")
    repo: str = option("", str, "the directory at which a relative FILE starts", metavar="DIR")
    output: str = option("text", str, "the answer's form", choices=("text", "json"))


@operation(tool="thread_blame", route="GET /blame", can_reveal=True)
def blame(request: BlameRequest) -> Blame:
    """Why a line of code is there: the conversation that wrote it, its prompt and the agent's explanation."""
    location = LOCATION.fullmatch(request.location.strip())
    if not location:
        raise UsageError("Give a file and a line or a range, as in src/cart.py:42 or src/cart.py:42-60.")
    first = int(location["first"])
    last = int(location["last"] or first)
    if not 1 <= first <= last:
        raise UsageError("Lines count from 1, and a range gives its first line first.")
    file = working_file(location["file"], request.repo)
    if last > len(file.lines):
        size = counted(len(file.lines), "line")
        raise UsageError(f"Line {last} is out of range: {masked_line(file.path, 200)} has {size}.")
    if last - first >= MAX_LINES:
        raise UsageError(f"The limit is {MAX_LINES} lines at a time. Give a shorter range.")
    with index.reading() as has_archive:
        if not has_archive:
            raise NotFoundError(threads.EMPTY_ARCHIVE)
        return explain(file, first, last)
