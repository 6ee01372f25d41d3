"""Finds the words in a thread's first prompts that say what the work was, for a thread that has no title."""

import re

MIN_ARGUMENT_WORDS = 5  # With fewer, as in "/review pull 12", the command's name is needed too.
MAX_WRAPPERS = 8

IMAGE = re.compile(r"\[image(?: #\d+)?\]", re.IGNORECASE)
# A harness's tags have names such as `user_query`, which tells them from pasted HTML.
WRAPPER = re.compile(r"<([a-z]+(?:[_-][a-z]+)+|task|context|instructions)(?: [^<>]*)?>(.*?)(?:</\1>|\Z)", re.DOTALL)
REQUEST_TAG = re.compile(r"task|user[_-](?:query|request|message|input|prompt)")
SLASH_COMMAND = re.compile(r"/[\w:-]+\s+")
PLAN_PREAMBLE = re.compile(r"(?=[^\n]*\bplan\b)[^\n]+\n\s*(?=#{1,3} )", re.IGNORECASE)
HEADING = re.compile(r"#{1,6} +([^\n]*)\s*")
PLAN_LABEL = re.compile(r"^(?:implementation )?plan ?(?::|[–—-] )\s*", re.IGNORECASE)
SENTENCE_END = re.compile(r"[.?!]\s")
WORD = re.compile(r"\w+")


def _words(text: str) -> frozenset[str]:
    return frozenset(WORD.findall(text.casefold()))


SECTION_NAMES = _words("background context goal implementation instructions objective overview plan summary task")
SMALL_TALK = _words(
    "again ahead continue go hello hey hi no ok okay on please proceed resume thank thanks there yes you"
)
# A request in these words alone could have been made on any day.
ROUTINE = _words(
    "a against all and at base branch can changes check code commit could create current description diff if in it "
    "latest look main master my of open please pr push read review ship staged take the these this uncommitted you"
)
TRUNKS = ("", "HEAD", "main", "master", "trunk", "develop", "dev")


def of(prompt: str) -> str:
    """Returns the part of a prompt that starts with its subject. It is empty if the prompt has none."""
    text = _unwrapped(IMAGE.sub("", prompt).strip())
    if command := SLASH_COMMAND.match(text):
        arguments = text[command.end() :]
        if len(arguments.split()) >= MIN_ARGUMENT_WORDS:
            text = arguments
    if preamble := PLAN_PREAMBLE.match(text):
        text = text[preamble.end() :]
    text = _heading_or_body(text)
    return "" if _words(text) <= SMALL_TALK else text


def with_branch(subject: str, branch: str) -> str:
    """Puts the branch before a routine request, such as "review the changes", since only the branch says which."""
    first_sentence = SENTENCE_END.split(subject, maxsplit=1)[0]
    if branch not in TRUNKS and _words(first_sentence) <= ROUTINE:
        return f"{branch}: {subject}"
    return subject


def _unwrapped(text: str) -> str:
    """Opens a tag that holds the request, and skips those that only come before it."""
    for _ in range(MAX_WRAPPERS):
        wrapper = WRAPPER.match(text)
        if wrapper is None:
            break
        content = wrapper[2].strip()
        rest = text[wrapper.end() :].strip()
        text = content if REQUEST_TAG.fullmatch(wrapper[1]) or not rest else rest
    return text


def _heading_or_body(text: str) -> str:
    """Returns the heading that a text starts with. One that only names a section gives way to what is under it."""
    while heading := HEADING.match(text):
        name = PLAN_LABEL.sub("", heading[1].strip())
        if not _words(name) <= SECTION_NAMES:
            return name
        text = text[heading.end() :]
    return text
