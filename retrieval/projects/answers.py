"""What is shown of projects. The caller holds `index.reading`."""

from dataclasses import dataclass
from datetime import datetime

from conversations.index import census
from conversations.lib.answers import Answer
from conversations.lib.command import counted
from conversations.masking import masked, masked_line
from conversations.projects.catalog import Project
from retrieval import threads

PATH_WIDTH = 300


@dataclass(frozen=True)
class ProjectDirectory:
    path: str
    threads: int
    joined_to: str | None  # null for the main directory
    reason: str | None

    def as_lines(self) -> list[str]:
        lines = [f"  {masked_line(self.path, PATH_WIDTH)}  {counted(self.threads, 'thread')}"]
        if self.joined_to:
            lines.append(f"    with {masked_line(self.joined_to, PATH_WIDTH)}: {masked_line(self.reason or '', 200)}")
        return lines


@dataclass(frozen=True)
class ProjectFacts:
    name: str
    directory: str  # the main one
    threads: int
    updated_at: str | None
    remotes: list[str]
    directories: list[ProjectDirectory]

    def as_text(self) -> str:
        facts = [masked_line(self.name, 100) or "/", counted(self.threads, "thread")]
        if self.updated_at:
            facts.append(f"last on {threads.local(datetime.fromisoformat(self.updated_at))}")
        lines = [" · ".join(facts)]
        if self.remotes:
            lines.append(f"  remotes: {', '.join(self.remotes)}")
        for directory in self.directories:
            lines += directory.as_lines()
        return "\n".join(lines)


@dataclass(frozen=True)
class ProjectList(Answer):
    projects: list[ProjectFacts]
    left_out: int = 0  # older ones, past the limit

    def as_text(self) -> str:
        paragraphs = [project.as_text() for project in self.projects] or ["No thread has a project yet."]
        if self.left_out:
            paragraphs.append(f"{counted(self.left_out, 'older project')} left out. A higher limit shows more.")
        return "\n\n".join(paragraphs)


def describe(projects: list[Project]) -> list[ProjectFacts]:
    """Describes projects, the last worked in first."""
    tallies = census.by(lambda kind: kind.directory, with_empty=False)
    counts = {directory: tally.threads for directory, tally in tallies.items()}
    times = {directory: tally.last_update for directory, tally in tallies.items() if tally.last_update}
    described = [_facts(project, counts, times) for project in projects]
    return sorted(described, key=lambda facts: (facts.updated_at or "", facts.directory), reverse=True)


def _facts(project: Project, counts: dict[str, int], times: dict[str, datetime]) -> ProjectFacts:
    directories = [
        ProjectDirectory(
            path=masked(directory.path),
            threads=counts.get(directory.path, 0),
            joined_to=masked(directory.joined_to) or None,
            reason=masked(directory.reason) or None,
        )
        for directory in project.directories
    ]
    return ProjectFacts(
        name=masked(project.name),
        directory=masked(project.main),
        threads=sum(directory.threads for directory in directories),
        updated_at=threads.iso(max((times[path] for path in project.paths if path in times), default=None)),
        remotes=[masked(remote) for remote in project.remotes],
        directories=directories,
    )
