"""Tells whether one test command runs the tests that failed in another."""

import posixpath
import re
from dataclasses import dataclass
from itertools import pairwise

# They run whatever the project calls its tests, with any test runner.
TASK_RUNNERS = ("make", "just", "task", "mise", "tox", "nox")
FILTER_OPTIONS = ("-run", "-k", "-t", "-g", "--grep", "--filter", "--testNamePattern", "--tests")
NOT_A_TARGET = re.compile(r"[-\d<>&]|run$")
WHOLE_TREE = re.compile(r"(?:^|/)\.\.\.$")
FAILED_TEST = re.compile(r"(?m)^(?:--- FAIL:|FAILED|\(fail\)) .+")
FAILED_PLACE = re.compile(r"(?m)^ ?FAIL(?:ED)?[ \t]+\S+")


@dataclass(frozen=True)
class Selection:
    """The tests that a command asks for."""

    runner: str
    targets: frozenset[str]  # folders, files or packages. Empty means all.
    filters: frozenset[str]  # parts of the tests' names. Empty means all.

    def covers(self, failed: "Selection", output: str) -> bool:
        """Tells whether it runs all that `failed` ran, or all that failed according to that run's output."""
        if self.runner != failed.runner:
            return self.runner in TASK_RUNNERS and not self.targets and not self.filters
        has_the_places = not self.targets or self._holds(failed.targets)
        has_the_names = not self.filters or (bool(failed.filters) and failed.filters <= self.filters)
        if self.filters and _are_all_named(FAILED_TEST.findall(output), self.filters):
            return True
        return has_the_names and (has_the_places or _are_all_named(FAILED_PLACE.findall(output), self.targets))

    def _holds(self, targets: frozenset[str]) -> bool:
        beginnings = tuple(target + separator for target in self.targets for separator in ("/", "::"))
        return bool(targets) and all(target in self.targets or target.startswith(beginnings) for target in targets)


def selection_of(words: list[str], test_word: re.Pattern[str]) -> Selection:
    """Reads a command such as `uv run pytest tests/tax -k round`, in which `test_word` matches the runner or verb."""
    if words[:2] == ["rtk", "test"] and any(map(test_word.fullmatch, words[2:])):  # It wraps another command.
        words = words[2:]
    names = [posixpath.basename(word) for word in words]
    place = next(place for place, name in enumerate(names) if test_word.fullmatch(name))
    runner = names[place]
    if runner == "test":
        runner = next((name for name in reversed(names[:place]) if not NOT_A_TARGET.match(name)), runner)
    targets = set()
    filters = set()
    for before, word in pairwise(words[place:]):
        option, _, value = word.partition("=")
        if before in FILTER_OPTIONS or (option in FILTER_OPTIONS and value):
            filters |= {name.strip("^$") for name in (value or word).split("|")}
        elif not NOT_A_TARGET.match(word):
            targets.add(posixpath.normpath(WHOLE_TREE.sub("", word)))
    return Selection(runner, frozenset() if "." in targets else frozenset(targets), frozenset(filters))


def _are_all_named(failures: list[str], names: frozenset[str]) -> bool:
    return bool(failures) and all(any(name in failure for name in names) for failure in failures)
