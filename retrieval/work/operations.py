"""What can be asked and done about workstreams and commitments."""

from dataclasses import dataclass, replace
from pathlib import Path

from conversations import access, index
from conversations.lib import git
from conversations.lib.operations import operation
from conversations.lib.options import REQUIRED, option
from conversations.masking import masked, masked_line
from conversations.projects import catalog
from retrieval.export import originals
from retrieval.handoff.answer import DEFAULT_CHARACTERS
from retrieval.text_budget import Section, fitted
from retrieval.work import answers, changes, commitments, describing, finding, grouping, streams

NO_WORK = "There is no work here yet. It is worked out from the conversations that `threadark ingest` takes in."
OTHER_STREAMS = 3  # named below a card


@dataclass(frozen=True, kw_only=True)
class ProjectRequest:
    project: str = option(
        "", str, "a project, by its name or a directory. Its worktrees and clones count too", metavar="DIR"
    )


@dataclass(frozen=True, kw_only=True)
class StreamRequest:
    stream: str = option(REQUIRED, str, "a workstream's id, or its start", positional=True, metavar="ID")


# Reading streams


@dataclass(frozen=True, kw_only=True)
class ResumeRequest(ProjectRequest):
    workstream: str = option("", str, "a workstream's id (default: the latest)")
    max_chars: int = option(3000, int, "hard limit on the text", minimum=1, text_only=True)
    output: str = option("text", str, "the answer's form", choices=("text", "json"))


def _resume_as_text(request: ResumeRequest) -> str:
    latest = resume(request)
    if latest.workstream:
        others = Section("Also going on in this project", [f"- {other.as_line()}" for other in latest.others])
        return fitted(latest.workstream.heading(), [*latest.workstream.sections(), others], "", request.max_chars)
    message = NO_WORK
    if request.project:
        message = f"No work is in {masked_line(request.project, 100)!r}. Without a project, the latest of any is shown."
    return message[: request.max_chars - 1]


def _in_this_project(request: ResumeRequest) -> ResumeRequest:
    if request.project:
        return request
    here = git.project_of(Path.cwd())
    with streams.reading() as work:
        return replace(request, project=here) if work.projects(here) else request


@operation(
    tool="work_resume",
    tool_help="Where the user's work stands: the latest workstream, with its recent activity, open commitments, key "
    "files and the threads to read. Give your working directory as project.",
    route="GET /work",
    text=_resume_as_text,
    at_command_line=_in_this_project,
)
def resume(request: ResumeRequest) -> answers.LatestWork:
    """Give the card of the latest workstream, or of a named one."""
    with streams.reading() as work:
        stream = work.get(request.workstream) if request.workstream else work.latest(request.project)
        if stream is None:
            return answers.LatestWork(None, [])
        others = work.going_on_beside(stream)[:OTHER_STREAMS]
        return answers.LatestWork(describing.card(work, stream), describing.summaries(others))


@dataclass(frozen=True, kw_only=True)
class ListRequest(ProjectRequest):
    state: str = option("", str, "only those in this state", choices=grouping.STATES)


@operation(route="GET /workstreams")
def list_streams(request: ListRequest) -> answers.StreamList:
    """List every workstream, the latest first."""
    with streams.reading() as work:
        summaries = describing.summaries(work.streams(request.project))
    if request.state:
        summaries = [summary for summary in summaries if summary.state == request.state]
    return answers.StreamList(summaries)


@operation()
def show(request: StreamRequest) -> answers.StreamTimeline:
    """Show a stream's timeline."""
    with streams.reading() as work:
        return describing.timeline(work, work.get(request.stream))


@dataclass(frozen=True, kw_only=True)
class StreamSearchRequest(ProjectRequest):
    query: str = option(REQUIRED, str, "a topic, a branch or a file", positional=True, is_words=True)


@operation()
def search(request: StreamSearchRequest) -> answers.StreamList:
    """Find streams by their words."""
    with streams.reading() as work:
        return answers.StreamList(finding.search(work.streams(request.project), request.query))


@dataclass(frozen=True, kw_only=True)
class WhyRequest(ProjectRequest):
    subject: str = option(REQUIRED, str, "a file, a URL or a host", positional=True, metavar="FILE_OR_URL")


@operation()
def why(request: WhyRequest) -> answers.Explanation:
    """Explain where a file or a URL belongs."""
    with streams.reading() as work:
        return answers.Explanation(finding.explain(work.streams(request.project), request.subject))


@dataclass(frozen=True, kw_only=True)
class StreamHandoffRequest(StreamRequest):
    max_chars: int = option(DEFAULT_CHARACTERS, int, "hard limit on the text", minimum=1)


@operation()
def handoff(request: StreamHandoffRequest) -> answers.StreamHandoff:
    """Sum a stream up for another agent."""
    with streams.reading() as work:
        return describing.handoff(work, work.get(request.stream), request.max_chars)


# Correcting streams


def _summary_of(stream_id: str) -> answers.StreamSummary:
    with streams.reading() as work:
        return describing.summary(work.get(stream_id))


def _find(name: str) -> grouping.Stream:
    with streams.reading() as work:
        return work.get(name)


@dataclass(frozen=True, kw_only=True)
class RenameRequest(StreamRequest):
    title: str = option(REQUIRED, str, "an empty one takes yours away", positional=True, is_stored=True)


@operation(role=access.WRITER)
def rename(request: RenameRequest) -> answers.StreamSummary:
    """Give a stream a title."""
    stream = _find(request.stream)
    changes.rename(stream, request.title)
    return _summary_of(stream.id)


@dataclass(frozen=True, kw_only=True)
class SplitRequest(StreamRequest):
    episode: int = option(REQUIRED, int, "its number in `work show`", positional=True)
    only: bool = option(False, bool, "leave the later ones", command_line_only=True)


@operation(role=access.WRITER)
def split(request: SplitRequest) -> answers.StreamSummary:
    """Move an episode, and those after it, to a new stream."""
    new_id = changes.split(_find(request.stream), request.episode, only=request.only)
    return _summary_of(new_id)


@dataclass(frozen=True, kw_only=True)
class MergeRequest(StreamRequest):
    other: str = option(REQUIRED, str, "the stream that gives up its episodes", positional=True)


@operation(role=access.WRITER)
def merge(request: MergeRequest) -> answers.StreamSummary:
    """Move another stream's episodes into this one."""
    stream = _find(request.stream)
    changes.merge(stream, _find(request.other))
    return _summary_of(stream.id)


@operation(role=access.WRITER)
def archive(request: StreamRequest) -> answers.StreamSummary:
    """Put a stream away, so that nothing more joins it."""
    stream = _find(request.stream)
    changes.archive(stream, archived=True)
    return _summary_of(stream.id)


@operation(role=access.WRITER)
def unarchive(request: StreamRequest) -> answers.StreamSummary:
    """Make a stream active again."""
    stream = _find(request.stream)
    changes.archive(stream, archived=False)
    return _summary_of(stream.id)


# Carrying a stream to another archive


def _directory_for(project: str) -> str:
    if not project:
        return ""
    with streams.reading() as work:
        return catalog.directory_for(project, work.projects())


@dataclass(frozen=True, kw_only=True)
class StreamExportRequest(StreamRequest):
    to: Path | None = option(None, Path, "a new file (default: print it)", command_line_only=True, metavar="FILE")


@operation()
def export(request: StreamExportRequest) -> answers.StreamExport:
    """Write a stream as JSON, without its transcripts."""
    from retrieval.work import exchange  # pydantic is slow to load.

    with streams.reading() as work:
        content = exchange.exported(work, work.get(request.stream))
    if request.to is None:
        return answers.StreamExport([], content)
    path = originals.write_new(request.to, [content.encode()])
    return answers.StreamExport([str(path)])


@dataclass(frozen=True, kw_only=True)
class ImportRequest(ProjectRequest):
    file: Path = option(REQUIRED, Path, "from `work export`", positional=True, command_line_only=True)


@operation(role=access.WRITER)
def import_stream(request: ImportRequest) -> answers.StreamSummary:
    """Take in an exported stream."""
    from retrieval.work import exchange  # pydantic is slow to load.

    directory = _directory_for(request.project)
    with request.file.open("rb") as file:
        content = file.read(exchange.MAX_BYTES + 1)
    return _summary_of(exchange.take_in(content, directory))


# Checkpoints and commitments


@dataclass(frozen=True, kw_only=True)
class CheckpointRequest(ProjectRequest):
    text: str = option(REQUIRED, str, "a note to yourself", positional=True, is_stored=True)


@operation(role=access.WRITER)
def checkpoint(request: CheckpointRequest) -> answers.SavedCheckpoint:
    """Note where you are, and what you need to do."""
    directory = _directory_for(request.project) or git.project_of(Path.cwd())
    saved = changes.checkpoint(request.text, directory)
    with index.reading():
        found = [describing.commitment_facts(commitment) for commitment in commitments.in_checkpoint(saved)]
        return answers.SavedCheckpoint(saved.entry_id[: describing.SHORT_ID], masked(saved.project), found)


@dataclass(frozen=True, kw_only=True)
class CommitmentsRequest(ProjectRequest):
    all: bool = option(False, bool, "also those that are done or dropped")


@operation(route="GET /commitments")
def list_commitments(request: CommitmentsRequest) -> answers.CommitmentList:
    """List what is still to do."""
    with index.reading() as has_archive:
        found = commitments.current(request.project) if has_archive else []
        wanted = [commitment for commitment in found if request.all or commitment.state == commitments.OPEN]
        return answers.CommitmentList([describing.commitment_facts(commitment) for commitment in wanted])


@dataclass(frozen=True, kw_only=True)
class CommitmentRequest:
    commitment: str = option(REQUIRED, str, "its id, or the start of that", positional=True)


@operation(role=access.WRITER)
def done(request: CommitmentRequest) -> answers.CommitmentFacts:
    """Mark a commitment done."""
    return describing.commitment_facts(changes.set_state(request.commitment, commitments.DONE))


@operation(role=access.WRITER)
def drop(request: CommitmentRequest) -> answers.CommitmentFacts:
    """Mark a commitment dropped."""
    return describing.commitment_facts(changes.set_state(request.commitment, commitments.DROPPED))


@operation(role=access.WRITER)
def reopen(request: CommitmentRequest) -> answers.CommitmentFacts:
    """Mark a commitment open."""
    return describing.commitment_facts(changes.set_state(request.commitment, commitments.OPEN))
