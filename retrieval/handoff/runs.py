"""What a thread's shell commands came to: pull requests, test results, and failures that were left."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from conversations.masking import masked, masked_line
from conversations.models import Call, Outcome, Thread
from conversations.provider import simple_commands
from retrieval.handoff.coverage import Selection, selection_of
from retrieval.reading.selection import own_start

TEST = "test"
COMMIT = "git commit"
PUSH = "git push"
# Programs that do whatever their next few words say, as in `npm run lint` and `uv run pytest`.
RUNNERS = re.compile(
    r"go|cargo|p?np[mx]|yarn|bunx?|deno|node|make|just|task|mise|uvx?|poetry|pdm|hatch|python[\d.]*|bundle|rake|rails"
    r"|mix|dotnet|swift|zig|flutter|dart|gradlew?|mvnw?|sbt|bazel|composer|php|cmake|xcodebuild|timeout|rtk"
)
RUNNER_WORDS = 4
CHECKS = {
    TEST: re.compile(r"(?:py|c|unit|vi|nex)?tests?(?:[:_-][\w:-]+|\.sh)?|jest|mocha|rspec|phpunit|tox|nox|bats"),
    "lint": re.compile(r"(?:golangci-|es|py)?lint(?:[:_-][\w:-]+)?|ruff|biome|clippy|rubocop|flake8"),
    "build": re.compile(r"build(?:[:_-][\w:-]+)?|compile|tsc|typecheck|mypy|pyright"),
}
# These fail when they find nothing, or only look around. Their failure leaves nothing to mend.
LOOKS = re.compile(r"cd|echo|printf|ls|cat|head|tail|rg|e?grep|find|sed|awk|wc|which|test|\[|diff|sleep|git|sort|true")
GIT_STEPS = ("commit", "push", "rebase", "merge", "cherry-pick")
FORGE_STEPS = ("create", "merge", "close")
FORGE_URL = re.compile(r"https://\S+/(?:pull|merge_requests|issues)/\d+")
HERE_DOCUMENT_SUBJECT = re.compile(r"\bcommit\b[^\n]*<<-?\s*['\"]?\w+['\"]?[^\n]*\n\s*(.+)")
LEADING_CD = re.compile(r"^cd \S+\s*(?:&&|;|\n)")
MESSAGE_OPTION = re.compile(r"-[a-z]*m|--message")
TITLE_OPTION = re.compile(r"-t|--title")
BAD_NEWS = re.compile(r"(?i)^\W*(?:fail|error|fatal|panic)|\b[1-9]\d* (?:fail|error)|\berror:|\w+Error\b")
GOOD_NEWS = re.compile(r"(?i)^\W*(?:ok|pass)\b|\b\d+ pass|\ball pass|test result:|\b0 fail")
# A runner's own verdict. What passing tests log, such as "Task 1 failed: timeout", is none.
FAILED_TESTS = re.compile(
    r"(?m)^(?:--- )?FAIL(?:ED)?\b|^\(fail\)|(?:^[= \t]*|[,;] |^ *Tests:? +)[1-9]\d* fail(?:ed|ing|ures?)?\b(?! to|:)"
)
OUTPUT_CHARACTERS = 6000  # from its end


@dataclass
class Run:
    """A shell command, and what became of it."""

    call: Call
    number: int  # of its event

    @cached_property
    def commands(self) -> list[list[str]]:
        return simple_commands(masked(self.call.command))

    @cached_property
    def purposes(self) -> dict[str, list[str]]:
        """Holds the words of each command that matters, by what it is for, such as "test" or "git push"."""
        return {purpose: words for words in self.commands if (purpose := _purpose(words))}

    @cached_property
    def tests(self) -> list[Selection]:
        return [selection_of(words, CHECKS[TEST]) for words in self.commands if _purpose(words) == TEST]

    @cached_property
    def output(self) -> str:
        texts = [event.text for event in self.call.outputs()]
        return "\n".join(masked(text, max(0, len(text) - OUTPUT_CHARACTERS)) for text in texts)

    @property
    def has_failed(self) -> bool:
        """A pipe can hide the exit code of tests, so their output counts too."""
        if self.call.outcome == Outcome.FAILED:
            return True
        return TEST in self.purposes and bool(FAILED_TESTS.search(self.output))

    @property
    def has_worked(self) -> bool:
        return self.call.outcome == Outcome.WORKED and not self.has_failed

    def as_line(self, width: int) -> str:
        """Gives the commands that matter, without the `cd` before them or the message that they carry."""
        commands = [" ".join(words).partition("\n")[0] for words in self.purposes.values()]
        if subject := self.commit_subject():
            commands = [f'git commit "{subject}"' if " commit" in command else command for command in commands]
        return masked_line(" … ".join(commands) or LEADING_CD.sub("", masked(self.call.command)), width)

    def verdict(self, width: int) -> str:
        """Quotes the lines of its output that say how it went, or else the last ones."""
        lines = [line.strip() for line in self.output.splitlines() if line.strip() not in ("", "FAIL")]
        if self.has_failed:
            telling = list(filter(FAILED_TESTS.search, lines))[-3:] or list(filter(BAD_NEWS.search, lines))[-3:]
        else:
            telling = list(filter(GOOD_NEWS.search, lines))[-2:]
        return masked_line(" | ".join(telling or lines[-2:]), width)

    def commit_subject(self) -> str:
        if COMMIT not in self.purposes:
            return ""
        if in_document := HERE_DOCUMENT_SUBJECT.search(masked(self.call.command)):
            return in_document[1]
        return _value_of(MESSAGE_OPTION, self.purposes[COMMIT]).partition("\n")[0]


@dataclass(frozen=True)
class Deed:
    number: int  # of its event
    text: str


def runs_of(thread: Thread) -> list[Run]:
    calls = Call.objects.in_thread(thread).commands().filter(continues=None, pk__gte=own_start(thread))
    calls = calls.filter(event__standing="").select_related("event").defer("event__text")
    return [Run(call, call.event.number) for call in calls]


def _purpose(words: list[str]) -> str:
    if words[:2] in (["rtk", "git"], ["rtk", "gh"]):  # It only shortens another command's output.
        words = words[1:]
    program = posixpath.basename(words[0])
    if program == "git":
        arguments = words[1:]
        while arguments and arguments[0].startswith("-"):
            arguments = arguments[2:] if arguments[0] in ("-C", "-c") else arguments[1:]
        return f"git {arguments[0]}" if arguments and arguments[0] in GIT_STEPS else ""
    if program in ("gh", "glab"):
        return " ".join(words[:3]) if len(words) > 2 and words[2] in FORGE_STEPS else ""
    if LOOKS.fullmatch(program):
        return ""
    names = words[:RUNNER_WORDS] if RUNNERS.fullmatch(program) else [program]
    checks = (check for name in names for check, pattern in CHECKS.items() if pattern.fullmatch(name))
    return next(checks, "")


def _value_of(option: re.Pattern[str], words: list[str]) -> str:
    return next((value for name, value in pairwise(words) if option.fullmatch(name)), "")


def pull_requests(thread: Thread, runs: list[Run]) -> list[Deed]:
    """Returns the pull requests and issues that were opened, merged or closed, and those that the harness linked."""
    deeds = []
    opened = set()
    for run in runs:
        for purpose, words in run.purposes.items():
            if not purpose.startswith(("gh ", "glab ")) or not run.has_worked:
                continue
            if not purpose.endswith("create"):
                deeds.append(Deed(run.number, f"ran `{' '.join(words)}`"))
            elif urls := FORGE_URL.findall(run.output):
                opened.add(urls[-1])
                deeds.append(Deed(run.number, f"opened {urls[-1]} {_value_of(TITLE_OPTION, words)}"))
    linked = {event.text: event for event in thread.events.filter(label="pull request").order_by("-pk")}
    deeds += [Deed(event.number, f"linked to {masked(url)}") for url, event in linked.items() if url not in opened]
    return sorted(deeds, key=lambda deed: deed.number)


def latest(runs: list[Run], purpose: str) -> Run | None:
    """Returns the last run for a purpose that came to an end."""
    ended = (run for run in reversed(runs) if run.call.outcome != Outcome.NO_RESULT)
    return next((run for run in ended if purpose in run.purposes), None)


def unmended(runs: list[Run], turn_start: int) -> list[Run]:
    """Returns the failures that no later command of their kind, or of the same tests, followed, the latest first.

    Checks, commits and pushes count from the whole thread. Other programs count from the event `turn_start`.
    """
    failures = []
    tried_later: set[str] = set()
    tested_later: set[Selection] = set()
    for run in reversed(runs):
        if run.call.outcome == Outcome.NO_RESULT:
            continue
        kinds = set(run.purposes)
        if not kinds and run.call.pk > turn_start:
            kinds = {words[0] for words in run.commands if not LOOKS.fullmatch(words[0])}
        is_retried = bool(kinds & tried_later)
        if run.tests and run.has_failed and (kinds == {TEST} or FAILED_TESTS.search(run.output)):
            is_retried = all(any(later.covers(failed, run.output) for later in tested_later) for failed in run.tests)
        if kinds and not is_retried and run.has_failed and "nothing to commit" not in run.output:
            failures.append(run)
        tried_later |= kinds
        tested_later.update(run.tests)
    return failures
