from dataclasses import dataclass
from pathlib import Path

from conversations.lib.answers import Answer, omitted_if_none
from conversations.lib.errors import UsageError
from conversations.lib.operations import operation
from conversations.lib.options import MAX_INTEGER, REQUIRED, option
from retrieval import threads
from retrieval.export import formats, originals


@dataclass(frozen=True)
class ExportRequest:
    thread_id: str = threads.id_option()
    format: str = option(REQUIRED, str, "what to write", choices=formats.NAMES)
    to: Path | None = option(
        None, Path, "without it, the transcript goes to standard output", command_line_only=True, metavar="DIR"
    )
    # The thread says which revisions it has.
    revision: int | None = option(None, int, "of the original; 1 is the oldest", minimum=-MAX_INTEGER)

    def __post_init__(self) -> None:
        formats.check(self.format, self.revision)


@dataclass(frozen=True)
class WrittenFiles(Answer):
    files: list[str]
    revision: int | None = omitted_if_none()
    revisions: int | None = omitted_if_none()

    def as_text(self) -> str:
        return "\n".join(self.files)

    def warnings(self) -> list[str]:
        return revision_warnings(self.revision or 1, self.revisions or 1)


def revision_warnings(revision: int, revisions: int) -> list[str]:
    return [f"Revision {revision} of {revisions}; --revision chooses another."] if revisions > 1 else []


@operation(can_reveal=True)
def export(request: ExportRequest) -> WrittenFiles:
    """Write a conversation out as Markdown, HTML or JSON, or as its original files, which keep their secrets."""
    if request.to is None:
        raise UsageError("--json lists the files written, so it needs --to DIR.")
    if request.to.is_file():
        raise UsageError(f"--to names a folder, and {request.to} is a file.")
    with threads.opened(request.thread_id) as thread:
        if request.format != formats.ORIGINAL:
            file = formats.rendered(thread, request.format)
            path = originals.write_new(request.to / file.name, [file.content])
            return WrittenFiles([str(path)])
        log = thread.log
    with originals.originals(log, request.revision) as original:
        paths = original.write_to(request.to)
    return WrittenFiles([str(path) for path in paths], original.revision, original.revisions)
