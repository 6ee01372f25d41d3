"""Finds errors that came back in another session, and that running something else put right.

A failed test or a compiler's complaint is left out: the edit that mended it is in the code, and teaches nothing.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from conversations.masking import masked, masked_line
from conversations.models import Call, Outcome
from retrieval.memory.suggestions.findings import Finding, Sighting, sessions_of
from retrieval.search.commands import fixes, signatures, steps
from retrieval.search.commands.runs import CommandRun
from retrieval.search.commands.signatures import Line

MIN_WORDS = 3
MAX_OUTPUT = 4000
MAX_FOLLOWED = 6  # of an error's latest occurrences
WIDTH = 170
WEIGHT = 2.0

OF_THE_MOMENT = re.compile(
    r"^\W*FAIL|\(fail\)|^\S+\.\w+[:(]\d+|assert|expect|no such file|doesn't want to proceed|task failed|exited with|"
    r"conflict|warning|errors were|nothing to commit|did not match",
    re.IGNORECASE,
)
# Commands that change the surroundings in which another runs.
REMEDY = re.compile(
    r"\b(?:install|sync|tidy|download|generate|trust|login|migrate|chmod|export|pull|up|start|fix|fmt)\b"
)
ASSIGNMENTS = re.compile(r"^(?:\s*(?:\w+=\S*|env|time)(?=\s))+")
PLAIN_ARGUMENT = re.compile(r"[\w./][\w./:@-]*")
SETTING = re.compile(r"\b[A-Z][A-Z_\d]+=|(?<= )--[a-z][\w-]+")


@dataclass(frozen=True)
class Failure:
    call: Call
    line: Line

    @property
    def sighting(self) -> Sighting:
        return Sighting(self.call.event, masked_line(self.line.text, WIDTH), " ".join(self.line.words))


@dataclass(frozen=True)
class Recovery:
    failure: Failure
    run: CommandRun  # that made the difference
    remedy: str

    @property
    def essence(self) -> tuple[str, ...]:
        """Is equal for remedies that differ only in where they ran and how much output they kept."""
        return tuple(" ".join(step) for step in steps.of(self.run.command))


def find(calls: Iterable[Call]) -> Iterator[Finding]:
    by_words: dict[tuple[str, ...], list[Failure]] = defaultdict(list)
    for call in calls:
        if call.outcome == Outcome.FAILED and steps.of(call.command) and (line := _complaint(call)):
            by_words[line.words].append(Failure(call, line))
    remedies = set()
    # Of the errors that one command mends, the commonest says all that there is to say.
    for failures in sorted(by_words.values(), key=len, reverse=True):
        has_recurred = sessions_of([failure.sighting for failure in failures]) > 1
        recovery = _usual_recovery(failures) if has_recurred else None
        if recovery and recovery.essence not in remedies:
            remedies.add(recovery.essence)
            yield _finding(failures, recovery)


def _complaint(call: Call) -> Line | None:
    output = "\n".join(masked(event.text, 0, MAX_OUTPUT) for event in call.outputs())
    for line in signatures.lines_of(output):
        if len(line.words) >= MIN_WORDS and signatures.COMPLAINT.search(line.text):
            return None if OF_THE_MOMENT.search(line.text) else line
    return None


def _usual_recovery(failures: list[Failure]) -> Recovery | None:
    """Takes the remedy that worked most often, and of those the latest."""
    recoveries = [recovery for failure in failures[-MAX_FOLLOWED:] if (recovery := _recovery(failure))]
    uses = Counter(recovery.remedy for recovery in recoveries)
    return max(reversed(recoveries), key=lambda recovery: uses[recovery.remedy], default=None)


def _finding(failures: list[Failure], best: Recovery) -> Finding:
    failed = best.failure.call
    mending = failed.event.thread.events.select_related("thread").get(number=best.run.event)
    evidence = [best.failure.sighting, Sighting(mending, _shown(best.run.command), essence="")]
    body = f"`{_shown(masked(failed.command))}` failed with it. {best.remedy}"
    sightings = [failure.sighting for failure in failures]
    return Finding("error", best.failure.sighting.quote, body, sightings, evidence, WEIGHT)


def _recovery(failure: Failure) -> Recovery | None:
    """Returns nothing unless a command shows why a later try worked."""
    fix = fixes.after(failure.call, failure.line)
    if fix is None:
        return None
    for run in reversed(fix.commands):
        if any(REMEDY.search(" ".join(step)) for step in steps.of(run.command)):
            return Recovery(failure, run, f"It worked after `{_shown(run.command)}`.")
    failed = failure.call.command
    has_new_setting = _settings(fix.worked.command) - _settings(failed)
    has_dropped_program = _programs(failed) - _programs(fix.worked.command)
    is_same_work = _targets(failed) <= set(fix.worked.command.split())
    if is_same_work and not fix.edits and (has_new_setting or has_dropped_program):
        return Recovery(failure, fix.worked, f"It worked as `{_shown(fix.worked.command)}`.")
    return None


def _settings(command: str) -> set[str]:
    return {setting for text in steps.working_text(command) for setting in SETTING.findall(text)}


def _targets(command: str) -> set[str]:
    """Returns the plain arguments of the last step, which say what it worked on."""
    _, *arguments = ASSIGNMENTS.sub("", steps.working_text(command)[-1]).split()
    return {argument for argument in arguments if PLAIN_ARGUMENT.fullmatch(argument)}


def _programs(command: str) -> set[str]:
    """Returns what each step starts with, which may be a wrapper."""
    starts = (ASSIGNMENTS.sub("", text).split()[:1] for text in steps.working_text(command))
    return {word for start in starts for word in start}


def _shown(command: str) -> str:
    return masked_line(steps.essence(command), WIDTH)
