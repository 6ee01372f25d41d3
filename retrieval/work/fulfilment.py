"""Whether a commit plainly does what a commitment says: the same kind of thing, to the same things."""

import re
from dataclasses import dataclass

from conversations.lib.english import promises
from conversations.lib.english.words import stem, words_of

MIN_SHARE = 2 / 3
MAKE = "add"
_SYNONYMS = (
    f"{MAKE} implement introduce create write build support feat",
    "fix repair resolve correct mend",
    "remove delete drop",
    "update bump upgrade refresh",
    "document doc describe",
    "refactor clean tidy simplify",
    "enable",
    "disable",
    "move",
    "rename",
    "read",
    "speed",
)
VERBS = {stem(verb): group.split()[0] for group in _SYNONYMS for verb in group.split()}
UNFINISHED = re.compile(r"\b(?:wip|revert|start|begin|draft|todo|partial|prepare)", re.IGNORECASE)


@dataclass(frozen=True)
class Goal:
    """What a commit has to do to close a commitment."""

    verb: str
    subject: frozenset[str]

    @classmethod
    def of(cls, sentence: str) -> "Goal":
        task = promises.task_in(sentence)
        verb = stem(task.verb)
        is_errand = task.verb in promises.ERRANDS  # No commit makes a telephone call.
        subject = frozenset() if is_errand else words_of(task.rest)
        return cls(VERBS.get(verb, verb), subject)

    def is_done_by(self, message: str, words: frozenset[str]) -> bool:
        shared = len(words & self.subject)
        if not shared or shared < MIN_SHARE * len(self.subject):
            return False
        if UNFINISHED.search(message):
            return False
        stems = {stem(word) for word in re.findall(r"[a-z]+", message.lower())}
        verbs = {VERBS[word] for word in stems - self.subject if word in VERBS}
        if self.verb in stems or self.verb in verbs:
            return True
        # A message that only names a thing says that it was made.
        return self.verb == MAKE and not verbs and shared > 1
