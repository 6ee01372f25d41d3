"""Judges whether a run is what a question asks about. Ranking alone finds a best run even when none is."""

import re

from conversations.models import Call
from retrieval.search import loading
from retrieval.search.commands import steps
from retrieval.search.matching import Matches

# These say that a command is wanted, and not which.
ASKING_WORDS = re.compile(
    r"commands?|cmd|run(?:s|ning)?|ran|invo(?:ked?|cation)|execut(?:e|ed|ing)|terminal|use[d]?|exact(?:ly)?|against",
    re.IGNORECASE,
)
DESCRIPTION = re.compile(r"^description: (.*)", re.MULTILINE)
ENTERED = re.compile(r"\bcd (\S+)")
NAME = re.compile(r"[a-z]{4,}")
# What a word of the question is worth outside the command, beside one in it.
IN_DESCRIPTION = 0.8
IN_DIRECTORY = 0.8
IN_ANNOUNCEMENT = 0.6
ANNOUNCEMENT_CHARACTERS = 300  # The end of the reply before a call says what the call is for.


def fits(calls: list[Call], matches: Matches) -> list[float]:
    """Returns the share of the question's subject that each call has, from 0 to 1."""
    subject = {term: word for term, word in enumerate(matches.term_words) if not ASKING_WORDS.fullmatch(word)}
    whole = sum(matches.term_worth[term] for term in subject)
    replies = [event for event in loading.events(call.pk - 1 for call in calls).values() if event.kind == "assistant"]
    announcements = {reply.pk + 1: reply.text[-ANNOUNCEMENT_CHARACTERS:] for reply in replies}

    def terms_in(text: str) -> set[int]:
        return {span.term for span in matches.highlight.every_span(text)} & subject.keys()

    def fit(call: Call) -> float:
        working = "\n".join(steps.working_text(call.command))
        # Programs and flags abbreviate: `lint` runs the linter, and `-bench` the benchmarks.
        names = tuple(NAME.findall(working))
        in_command = terms_in(working) | {term for term, word in subject.items() if word.startswith(names)}
        in_description = terms_in(" ".join(DESCRIPTION.findall(call.event.text)))
        if not (in_command or in_description):
            return 0
        directories = " ".join([call.directory, *ENTERED.findall(call.command)])
        credits = dict.fromkeys(terms_in(announcements.get(call.pk, "")), IN_ANNOUNCEMENT)
        credits |= dict.fromkeys(terms_in(directories), IN_DIRECTORY)
        credits |= dict.fromkeys(in_description, IN_DESCRIPTION)
        credits |= dict.fromkeys(in_command, 1)
        return sum(matches.term_worth[term] * credit for term, credit in credits.items()) / whole

    return [fit(call) for call in calls]
