"""Finds the commands that build, test, check and release a project, in the form that is most used and has worked."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from conversations.masking import masked
from conversations.models import Call, Outcome
from conversations.projects.catalog import Project
from conversations.provider import shell
from retrieval import threads
from retrieval.memory.suggestions.findings import Finding, Sighting, sessions_of

MIN_RUNS = 2
MAX_OTHERS = 3
MIN_SUCCESSOR_SESSIONS = 3
MIN_SHARE = 0.15  # of the sessions that ran the commonest command for the same purpose
MAX_COMMAND = 120
MAX_CHECKED = 5  # of a command's latest runs
WEIGHT = 2.0

# The first that fits a tool's or a task's name says what it is for.
PURPOSES = {
    "release": r"release|goreleaser|publish|deploy",
    "check types": r"type-?check|tsc|mypy|pyright",
    "format": r"fmt|format|gofmt|prettier|black",
    "lint": r"lint|eslint|vet|clippy|ruff|biome|rubocop|flake8|shellcheck|pre-commit",
    "test": r"tests?|pytest|unittest|vitest|jest|rspec|phpunit|ctest|tox|nox|nextest",
    "build": r"build|compile|xcodebuild|assemble",
    "run the checks": r"check|verify|ci",
}
PURPOSE_PATTERNS = {purpose: re.compile(rf"\b(?:{names})\b") for purpose, names in PURPOSES.items()}
ANY_PURPOSE = re.compile(rf"\b(?:{'|'.join(PURPOSES.values())})\b")
# Programs whose next words name the tool or the task.
RUNNER = re.compile(
    r"go|cargo|npm|npx|pnpm|yarn|bunx?|deno|node|uvx?|poetry|pdm|hatch|python[\d.]*|make|just|mise|task|rake|bundle|"
    r"mvnw?|gradlew?|dotnet|swift|mix|zig|bazel|cmake|docker|composer|turbo|nx|ruff|biome|golangci-lint|(?:ba)?sh"
)
TASK = re.compile(r"-m|[a-z][\w:-]*|(?:\./)?(?:scripts?|bin)/[\w.-]+|manage\.py")
# Despite its name it installs, mends, never ends, or serves one part only, as `docs:build` does.
OTHER_TASK = re.compile(rf"^npm ci$|[:-](?:fix|watch)$| (?!{ANY_PURPOSE.pattern})[\w-]+:\S+$")
CHECKING_FLAGS = {"-l", "-d", "--check", "--diff"}
NOT_A_RUN = {"install", "add", "remove", "get", "list", "ls", "help", "version", "--help", "-h", "--version", "which"}
# It picks one test or file, or belongs to one machine or one moment.
PARTICULAR = re.compile(
    r"^(?:/|~|\.\./)|=/|::|^(?:-run|-k|-t|--filter|--grep)(?:=|$)|\w\.(?!json|ya?ml|toml)[a-z]{1,4}$"
)
FAILURE = re.compile(r"^[^\w\n]*(?:FAIL|ERROR|[Ee]rror\b)|\b[1-9]\d* (?:fail|error)|error TS\d|not found", re.MULTILINE)


@dataclass(frozen=True)
class Run:
    call: Call
    purpose: str
    tool: str  # the program and its task, such as "npm run lint"
    line: str  # with its arguments, and any `cd` that it needs

    @property
    def sighting(self) -> Sighting:
        return Sighting(self.call.event, self.line, self.tool)


def find(calls: Iterable[Call], project: Project) -> Iterator[Finding]:
    tops = sorted((directory.path for directory in project.directories if not directory.folder), key=len, reverse=True)
    runs_of: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for call in calls:
        for run in _runs(call, tops):
            runs_of[run.purpose, run.tool].append(run)
    by_purpose: dict[str, list[Finding]] = defaultdict(list)
    for (purpose, _), runs in runs_of.items():
        if finding := _finding(sorted(runs, key=lambda run: run.sighting.timestamp)):
            by_purpose[purpose].append(finding)
    for purpose, rivals in by_purpose.items():
        yield _joined(purpose, rivals)


def _joined(purpose: str, rivals: list[Finding]) -> Finding:
    """Makes one suggestion of a purpose's commands. The commonest leads, and the body names the others."""
    usual, *others = sorted(_still_in_use(rivals), key=lambda rival: rival.sessions, reverse=True)
    others = [other for other in others[:MAX_OTHERS] if other.sessions >= MIN_SHARE * usual.sessions]
    body = usual.body
    if others:
        body += f" Also in use: {', '.join(f'`{other.evidence[0].quote}`' for other in others)}."
    # The purpose is its essence, so its id and any verdict outlast a change of command.
    sightings = [replace(sighting, essence=purpose) for rival in rivals for sighting in rival.sightings]
    sightings.sort(key=lambda sighting: sighting.timestamp)
    evidence = [rival.evidence[0] for rival in [usual, *others]]
    return replace(usual, body=body.strip(), sightings=sightings, evidence=evidence)


def _still_in_use(rivals: list[Finding]) -> list[Finding]:
    """Leaves out a command whose task another program has since taken over, as when npm gave way to pnpm."""
    takeovers: dict[str, float] = defaultdict(float)
    for rival in rivals:
        if rival.sessions >= MIN_SUCCESSOR_SESSIONS:
            takeovers[_task(rival)] = max(takeovers[_task(rival)], rival.sightings[0].timestamp)
    return [rival for rival in rivals if rival.sightings[-1].timestamp >= takeovers[_task(rival)]]


def _task(finding: Finding) -> str:
    return finding.sightings[0].essence.rpartition(" ")[2]


def _runs(call: Call, tops: list[str]) -> Iterator[Run]:
    if not ANY_PURPOSE.search(call.command, 0, shell.MAX_CHARACTERS):
        return
    for command in shell.parse(call.command, call.directory or call.event.thread.project):
        tool = _tool(command)
        purpose = _purpose(tool, command.words)
        folder = _folder(command.directory, tops)
        if not purpose or folder is None or not _is_general(command.words, len(tool)):
            continue
        line = shlex.join(command.words)
        if folder:
            line = f"cd {shlex.quote(folder)} && {line}"
        # Masking judges by context, which the line has lost, so a command with any secret is passed over.
        if len(line) <= MAX_COMMAND and masked(call.command) == call.command:
            yield Run(call, purpose, " ".join(word for word in tool if word != "run"), line)


def _tool(command: shell.SimpleCommand) -> list[str]:
    """Returns the words up to the one that names a purpose, or none if no word does."""
    if not command.words or command.words[0] == "test":  # The shell's own `test` tests no project.
        return []
    tasks = list(takewhile(TASK.fullmatch, command.words[1:4])) if RUNNER.fullmatch(command.program) else []
    words = [command.program, *tasks]
    while words and not ANY_PURPOSE.search(words[-1]):
        words.pop()
    return words


def _purpose(tool: list[str], words: list[str]) -> str:
    name = " ".join(tool)
    if OTHER_TASK.search(name):
        return ""
    purpose = next((purpose for purpose, pattern in PURPOSE_PATTERNS.items() if pattern.search(name)), "")
    only_checks = not CHECKING_FLAGS.isdisjoint(words) or "check" in name or "lint" in name
    return "lint" if purpose == "format" and only_checks else purpose


def _is_general(words: list[str], tool_length: int) -> bool:
    if not NOT_A_RUN.isdisjoint(words) or any(isinstance(word, shell.Unexpanded) for word in words):
        return False
    if words[0].startswith(("/", "~")):
        return False
    return not any(PARTICULAR.search(word) for word in words[tool_length:])


def _folder(directory: str | None, tops: list[str]) -> str | None:
    """Returns where a directory lies in one of the project's checkouts, or None if it is in none."""
    if directory is None:
        return None
    place = posixpath.normpath(directory) + "/"
    return next((place.removeprefix(f"{top}/").rstrip("/") for top in tops if place.startswith(f"{top}/")), None)


def _finding(runs: list[Run]) -> Finding | None:
    by_line: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_line[run.line].append(run)
    usual = max(by_line.values(), key=lambda same: (sessions_of([run.sighting for run in same]), len(same)))
    succeeded = [run for run in usual if run.call.outcome == Outcome.WORKED]
    worked = next((run for run in reversed(succeeded[-MAX_CHECKED:]) if not _hides_failure(run.call)), None)
    if worked is None or len(usual) < MIN_RUNS:
        return None
    body = f"It last worked on {threads.local(worked.call.event.at)}." if worked.call.event.at else ""
    sightings = [run.sighting for run in runs]
    return Finding("command", f"To {worked.purpose}: `{worked.line}`", body, sightings, [worked.sighting], WEIGHT)


def _hides_failure(call: Call) -> bool:
    """A command that is piped into another, such as `tail`, has that one's exit status."""
    return any(FAILURE.search(output.text[-shell.MAX_CHARACTERS :]) for output in call.outputs())
