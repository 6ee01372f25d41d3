"""What the operations on work answer, and how each answer reads as text. `describing` fills these in, masked."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from conversations.lib.answers import Answer, omitted_if_none
from conversations.lib.command import counted
from conversations.masking import masked_line
from conversations.projects import catalog
from conversations.provider import moment
from retrieval import threads
from retrieval.text_budget import Section
from retrieval.work.activity import CONVERSATION
from retrieval.work.commitments import OPEN

DAY = "%Y-%m-%d"
HOUR = "%H:%M"
DAY_AND_HOUR = f"{DAY} {HOUR}"
MAX_OF_A_KIND = 8  # lines in an episode
THREADS_TO_READ = 5


@dataclass(frozen=True)
class ActivityFacts:
    kind: str
    at: str | None
    text: str
    thread_id: str | None
    event: int | None
    id: str | None  # of its entry in the journal
    files: list[str]
    urls: list[str]

    def as_line(self, time_format: str = DAY_AND_HOUR) -> str:
        text = masked_line(self.text, 120) or "(went on)"
        line = f"{_local(self.at, time_format)} {self.kind}: {text}"
        if self.kind == CONVERSATION:
            return f"{line} ({_citation(self.thread_id, self.event)})"
        return f"{line} ({self.id})" if self.id else line


@dataclass(frozen=True)
class CommitmentFacts(Answer):
    id: str
    text: str
    state: str
    due: str | None
    overdue: bool
    said_at: str | None
    origin: str
    project: str | None
    thread_id: str | None
    event: int | None
    url: str | None
    closed_by: str | None  # a commit

    def as_text(self) -> str:
        facts = []
        if self.due:
            facts.append(f"was due {self.due}" if self.overdue else f"due {self.due}")
        if self.closed_by:
            facts.append(f"{self.state} by {masked_line(self.closed_by, 60)}")
        elif self.state != OPEN:
            facts.append(self.state)
        facts.append(f"{self.origin} of {_local(self.said_at, DAY)}")
        facts.append(catalog.shown_name(self.project or ""))
        facts.append(_citation(self.thread_id, self.event))
        return f"{self.id} {masked_line(self.text, 240)} ({', '.join(filter(None, facts))})"


@dataclass(frozen=True)
class CommitmentList(Answer):
    commitments: list[CommitmentFacts]

    def as_text(self) -> str:
        return "\n".join(commitment.as_text() for commitment in self.commitments) or "No commitments."


@dataclass(frozen=True)
class StreamThread:
    thread_id: str
    title: str
    source: str


@dataclass(frozen=True)
class StreamSummary(Answer):
    id: str
    title: str
    project: str
    branch: str | None
    state: str
    started_at: str | None
    updated_at: str | None
    episodes: int
    commits: int
    threads: list[StreamThread]  # the latest first

    def as_text(self) -> str:
        return self.as_line()

    def as_line(self) -> str:
        facts = [self.state, _local(self.updated_at, DAY), self.branch, *self._counts()]
        return f"{self.id} {masked_line(self.title, 70)} ({', '.join(filter(None, facts))})"

    def heading(self) -> str:
        period = f"{_local(self.started_at, DAY)} to {_local(self.updated_at, DAY_AND_HOUR)}"
        facts = [self.id, self.state, masked_line(self.project, 120), self.branch, period, *self._counts()]
        return f"# {self.title}\n{' · '.join(filter(None, facts))}"

    def _counts(self) -> list[str]:
        counts = {"thread": len(self.threads), "commit": self.commits}
        return [counted(count, noun) for noun, count in counts.items() if count]


@dataclass(frozen=True)
class StreamList(Answer):
    workstreams: list[StreamSummary]

    def as_text(self) -> str:
        lines_by_project = defaultdict(list)
        for stream in self.workstreams:
            lines_by_project[stream.project].append(f"  {stream.as_line()}")
        paragraphs = ["\n".join([project, *lines]) for project, lines in lines_by_project.items()]
        return "\n\n".join(paragraphs) or "No workstreams."


@dataclass(frozen=True)
class StreamCard(StreamSummary):
    """What it takes to pick a workstream up again."""

    recent: list[ActivityFacts]
    commitments: list[CommitmentFacts]  # that are open
    files: list[str]
    links: list[str]

    def sections(self) -> list[Section]:
        recent = [f"- {activity.as_line()}" for activity in self.recent]
        commitments = [f"- {commitment.as_text()}" for commitment in self.commitments]
        to_read = [
            f"- {thread.thread_id} {masked_line(thread.title, 80)} ({thread.source})"
            for thread in self.threads[:THREADS_TO_READ]
        ]
        return [
            Section("Recent activity, newest first", recent, weight=3),
            Section("Open commitments", commitments, weight=3, more="work commitments"),
            Section("Threads to read, newest first", to_read, weight=2),
            Section("Key files", [f"- {masked_line(file, 120)}" for file in self.files]),
            Section("Links", [f"- {masked_line(url, 160)}" for url in self.links]),
        ]


@dataclass(frozen=True)
class LatestWork(Answer):
    workstream: StreamCard | None
    others: list[StreamSummary]  # of the same project


@dataclass(frozen=True)
class StreamHandoff(Answer):
    workstream: StreamCard
    text: str

    def as_text(self) -> str:
        return self.text


@dataclass(frozen=True)
class EpisodeFacts:
    episode: int  # counted from 1
    started_at: str | None
    ended_at: str | None
    why: str
    activities: list[ActivityFacts]

    def as_lines(self) -> list[str]:
        lines = [f"{self.episode}. {self._period()} ({self.why})"]
        counts: Counter[str] = Counter()
        for activity in self.activities:
            counts[activity.kind] += 1
            if counts[activity.kind] <= MAX_OF_A_KIND:
                lines.append(f"   {activity.as_line(HOUR)}")
        for kind, count in counts.items():
            if count > MAX_OF_A_KIND:
                lines.append(f"   and {counted(count - MAX_OF_A_KIND, f'more {kind}')}")
        return lines

    def _period(self) -> str:
        start = _local(self.started_at, DAY_AND_HOUR)
        end = _local(self.ended_at, DAY_AND_HOUR)
        if start == end:
            return start
        first_day = _local(self.started_at, DAY)
        return f"{start} to {end.removeprefix(f'{first_day} ')}"


@dataclass(frozen=True)
class StreamTimeline(StreamCard):
    timeline: list[EpisodeFacts]

    def as_text(self) -> str:
        episodes = ["\n".join(episode.as_lines()) for episode in self.timeline]
        return "\n\n".join([self.heading(), *episodes])


@dataclass(frozen=True)
class Reason(ActivityFacts):
    """An activity that brought a file or an address into a stream."""

    episode: int
    how: str  # changed, read, visited or named
    why: str  # the episode is in the stream


@dataclass(frozen=True)
class ExplainedStream(StreamSummary):
    reasons: list[Reason]

    def as_text(self) -> str:
        reasons_by_episode = defaultdict(list)
        for reason in self.reasons:
            reasons_by_episode[reason.episode].append(reason)
        lines = [self.as_line()]
        for number, reasons in reasons_by_episode.items():
            lines.append(f"  Episode {number} is in this stream because {reasons[0].why}.")
            lines += [f"    {reason.how}: {reason.as_line()}" for reason in reasons[:MAX_OF_A_KIND]]
        return "\n".join(lines)


@dataclass(frozen=True)
class Explanation(Answer):
    workstreams: list[ExplainedStream]

    def as_text(self) -> str:
        return "\n".join(stream.as_text() for stream in self.workstreams) or "No workstream has that file or address."


@dataclass(frozen=True)
class SavedCheckpoint(Answer):
    id: str
    project: str
    commitments: list[CommitmentFacts]

    def as_text(self) -> str:
        commitments = [commitment.as_text() for commitment in self.commitments]
        return "\n".join([f"Noted in {self.project}, as {self.id}.", *commitments])


@dataclass(frozen=True)
class StreamExport(Answer):
    files: list[str]
    content: str | None = omitted_if_none()  # if it was not written to a file

    def as_text(self) -> str:
        return "\n".join(self.files)


def _citation(thread_id: str | None, event: int | None) -> str:
    event_name = f"e{event}" if event else None
    return " ".join(filter(None, [thread_id, event_name]))


def _local(time: str | None, time_format: str) -> str:
    return threads.local(moment(time), time_format)
