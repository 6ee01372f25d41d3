"""Names a workstream as the person who did the work would."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from operator import attrgetter

from conversations.lib.english.words import URL, WORD, stem, words_of
from conversations.masking import masked_line
from conversations.models import Thread
from retrieval import threads
from retrieval.work.activity import CHECKPOINT, COMMIT, CONVERSATION, PLAN, TRUNKS, Activity, foreground
from retrieval.work.gathering import names_a_topic
from retrieval.work.grouping import Stream

NAMING_KINDS = (CHECKPOINT, COMMIT, PLAN)  # what names a stream that has no conversation, the best first
# A plan that is handed to an agent has a line of introduction, and then its own title.
PLAN_HEADING = re.compile(r"(?:[^\n]{0,80}:\s*\n)?# (?:Plan: )?(.+)")
PREAMBLE = re.compile(
    r"(?i)^(?:(?:/\w+(?= )|hey|hi|ok(?:ay)?|so|please|question|(?:can|could|would) (?:you|we)|let['’]?s"
    r"|I(?:['’]d| would) like (?:you )?to|I (?:want|need) (?:you )?to)[,:]?\s+)+"
)
FORGE_URL = re.compile(r"https?://\S+/(pull|issues|merge_requests)/(\d+)\S*")
FORGE_NAMES = {"pull": "PR #", "issues": "issue #", "merge_requests": "MR !"}
PASTED_OUTPUT = re.compile(r"[\[{<$❯`]|\w+=|\d{4}[-/]\d\d|Traceback")
# "Review the changes in this branch" could be said of any work.
ABOUT_ANY_WORK = re.compile(
    r"(?i)(?:review|look at|check) (?:the|my|these|this) (?:\w+ )?(?:changes|branch|diff)\b(?! (?:for|to)\b)"
)
CHORES = words_of("ship commit push rebase lint review branch changes plan")
MIN_THEME_TITLES = 4
MIN_THEME_SHARE = 0.25


@dataclass(frozen=True)
class Conversation:
    title: str
    branch: str  # that most of its work was on, unless that is a trunk
    work: int  # changed files and commits


def title_of(stream: Stream, known: dict[str, Thread]) -> str:
    """Returns the user's title, or else names the conversation in which most was done."""
    return masked_line(stream.title or _made_title(stream.activities, known), threads.TITLE_WIDTH) or "(untitled)"


def _made_title(activities: list[Activity], known: dict[str, Thread]) -> str:
    openings = _openings(activities)
    if not openings:
        return _title_without_conversation(activities)
    by_thread = defaultdict(list)
    for activity in activities:
        by_thread[activity.thread].append(activity)
    conversations = [_conversation(opening, by_thread[opening.thread], known) for opening in openings]
    conversations.sort(key=attrgetter("work"), reverse=True)  # A tie goes to the earliest.
    if theme := _theme([conversation.title for conversation in conversations]):
        example = next(each.title for each in conversations if stem(theme.lower()) in words_of(each.title))
        return f"{theme}: {example}"
    main, *others = conversations
    for other in others:
        is_other_work = main.branch and other.branch and other.branch != main.branch
        if is_other_work and 2 * other.work > main.work:
            return " · ".join(masked_line(each.title, threads.TITLE_WIDTH // 2 - 2) for each in (main, other))
    return main.title


def _openings(activities: list[Activity]) -> list[Activity]:
    """Returns where each conversation first named a topic or, if none did, where each began."""
    segments = [activity for activity in foreground(activities) if activity.kind == CONVERSATION]
    openings: dict[str, Activity] = {}
    for segment in [segment for segment in segments if names_a_topic(segment.text)] or segments:
        openings.setdefault(segment.thread, segment)
    return list(openings.values())


def _conversation(opening: Activity, activities: list[Activity], known: dict[str, Thread]) -> Conversation:
    commits = [activity for activity in activities if activity.kind == COMMIT]
    work = len(commits) + sum(len(activity.changed) for activity in activities)
    branches = Counter(activity.branch for activity in commits or activities if activity.branch not in TRUNKS)
    branch = max(branches, key=branches.__getitem__, default="")
    thread = known.get(opening.thread)
    title = _tidied(opening.text)
    if thread and (threads.has_name(thread) or not opening.text):
        title = threads.title(thread)
    elif _says_nothing(title) and branch:
        is_review = title.lower().startswith("review")
        title = f"Review of {branch}" if is_review else f"Work on {branch}"
    elif _says_nothing(title) and commits:
        title = _subject(commits[0])
    return Conversation(title, branch, work)


def _theme(titles: list[str]) -> str:
    """Returns a word that runs through the titles of many conversations, if one does."""
    starts = [title[: threads.TITLE_WIDTH] for title in titles]
    counts = Counter(word for start in starts for word in sorted(words_of(start) - CHORES))
    for theme, count in counts.most_common(1):
        if count >= max(MIN_THEME_TITLES, len(titles) * MIN_THEME_SHARE):
            spellings = (word for word in WORD.findall(" ".join(starts)) if stem(word.lower()) == theme)
            return next(spellings, "").capitalize()
    return ""


def _tidied(prompt: str) -> str:
    """Returns a plan's own title, or a request without its polite opening."""
    if heading := PLAN_HEADING.match(prompt.strip()):
        return heading[1]
    text = FORGE_URL.sub(lambda url: FORGE_NAMES[url[1]] + url[2], prompt.strip())
    request = PREAMBLE.sub("", text)
    if request == text or URL.match(request):
        return request
    return request[:1].upper() + request[1:]


def _says_nothing(title: str) -> bool:
    if PASTED_OUTPUT.match(title) or ABOUT_ANY_WORK.match(title):
        return True
    return title.isascii() and not words_of(title) - CHORES


def _subject(commit: Activity) -> str:
    _, _, subject = commit.text.partition(" ")
    return subject


def _title_without_conversation(activities: list[Activity]) -> str:
    best_first = (activity for kind in NAMING_KINDS for activity in activities if activity.kind == kind)
    best = next(best_first, activities[0])
    return _subject(best) if best.kind == COMMIT else best.text
