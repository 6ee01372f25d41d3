"""The terms in which the demo's stories are told. A plain string is the assistant speaking."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ask:
    text: str


@dataclass(frozen=True)
class Think:
    text: str


@dataclass(frozen=True)
class Run:
    command: str
    output: str
    fails: bool = False


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Delegate:
    """A sub-agent's work. Only Claude Code stories have one."""

    task: str
    work: Run
    report: str


Step = str | Ask | Think | Run | Edit | Delegate


@dataclass(frozen=True)
class Story:
    title: str
    project: str
    branch: str
    model: str
    days_ago: int
    steps: list[Step]
