"""Finds the threads that name a commit, by its id or by its subject, which outlasts a rebase."""

import re

from conversations.index import tokenizing
from conversations.models import Call, Event, Outcome
from retrieval.code.edits import WORD
from retrieval.code.mentions import mentions

SHA = re.compile(r"[0-9a-f]{4,64}")
MIN_SUBJECT_WORDS = 3  # "Fix tests" is the subject of many commits.
MAX_SUBJECT_CHARACTERS = 200
PULL_REQUEST_SUFFIX = re.compile(r" \(#\d+\)$")  # which a squash on GitHub adds
PRINTED_BY_COMMIT = re.compile(r"(?:> Commit |\[[^\]\n]{1,200} )[0-9a-f]{7,64}[\] ]")
GIT_COMMIT = re.compile(r"\bgit\b[^\n|;&]{0,200} commit\b")


def threads_naming(sha: str, subject: str) -> tuple[dict[int, int], dict[int, int]]:
    """Gives the threads that made the commit, and those that only name it. Each comes with the event that shows it."""
    committers: dict[int, int] = {}
    mentioners: dict[int, int] = {}
    for found, proves_commit in ((_by_subject(subject), _commits_with), (_by_id(sha), _is_printed_by_commit)):
        for event, match in found:
            if proves_commit(event, match):
                committers.setdefault(event.thread_id, event.pk)
            elif event.kind in ("user", "assistant", "tool"):  # Every `git log` lists commits that nobody spoke of.
                mentioners.setdefault(event.thread_id, event.pk)
    return committers, mentioners


def _by_id(sha: str) -> list[tuple[Event, re.Match[str]]]:
    if not SHA.fullmatch(sha):
        return []
    expression = " OR ".join([f'"{sha[:7]}"*', *(f'"{sha[:length]}"' for length in range(7, 13))])
    found = mentions(expression, re.compile(rf"\b(?=[0-9a-f]{{7}}){sha[:7]}[0-9a-f]*\b"))
    return [(event, match) for event, match in found if sha.startswith(match[0]) or match[0].startswith(sha)]


def _by_subject(subject: str) -> list[tuple[Event, re.Match[str]]]:
    subject = PULL_REQUEST_SUFFIX.sub("", subject)
    words = WORD.findall(tokenizing.searchable(subject))
    if len(words) < MIN_SUBJECT_WORDS or len(subject) > MAX_SUBJECT_CHARACTERS:
        return []
    # A shell may have needed a backslash before any punctuation. A longer subject that starts alike is another one.
    spelled = "".join(letter if letter.isalnum() else rf"\\?{re.escape(letter)}" for letter in subject)
    return list(mentions(f'"{" ".join(words)}"', re.compile(rf"{spelled}(?! ?\w)")))


def _commits_with(event: Event, subject: re.Match[str]) -> bool:
    if event.kind != "tool" or event.inherited or not GIT_COMMIT.search(event.text, 0, subject.start()):
        return False
    return Call.objects.commands().filter(pk=event.pk).exclude(outcome=Outcome.FAILED).exists()


def _is_printed_by_commit(event: Event, sha: re.Match[str]) -> bool:
    line_start = event.text.rfind("\n", 0, sha.start()) + 1
    printed = PRINTED_BY_COMMIT.match(event.text, line_start)
    is_output = event.kind in ("tool_result", "system") and not event.inherited
    return is_output and printed is not None and printed.end() == sha.end() + 1
