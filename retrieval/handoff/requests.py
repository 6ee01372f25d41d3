"""What the user asked for in a thread: the request in hand, what was said about it since, and what was laid down."""

import re
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from conversations.lib.english.promises import NOT_THEIR_WORDS
from conversations.lib.english.words import URL, words_of
from conversations.masking import masked, masked_line
from conversations.models import OPENS_TURN, Event, Thread, addresses
from retrieval.reading.selection import own_start

MAX_REQUESTS = 300  # the latest
READ_CHARACTERS = 2000  # of a prompt. Anything longer was pasted, or is a plan.
MIN_TASK_WORDS = 2
MIN_WORDS_TO_STAND_ALONE = 12  # A prompt with so many makes sense by itself, however it begins.
MAX_RULE = 300  # characters
ECHOED_REPLIES = 10  # in which the wording of a rule is looked for
MIN_ECHOED_WORDS = 4
MID_TURN_LABELS = ("answer", "queued", "refusal")
CHORES = words_of(
    "commit push branch merge open split separate meaningful description short lint linter failing give "
    "keep going ahead proceed sorry last things "
    "oki okie okey doki dokie dokey alright cool nice perfect awesome excellent lgtm gotcha sounds sense thx cheers"
)
REACTION = re.compile(
    r"(?i)\W*(?:y(?:es|eah|ep)|no(?:pe)?|ok(?:ay)?|sure|but|and|or|so|hm+|just|only|sorry|thanks|great|go (?:ahead|on)"
    r"|(?:let['’]?s |I(?:['’]d)? )?(?:do(?! you)|go with)|(?:fix|try) (?:it|that|this|them|both|all|\d)|option|continue"
    r"|(?:\d+|[a-d])$)\b"
)
# Such as "yeah, let's add a guard", which agrees and then says what to do.
ASSENT_WITH_A_TASK = re.compile(
    r"(?i)\W*(?:y(?:es|eah|ep)|ok(?:ay)?|sure)\W+(?:then )?let['’]?s (?!(?:do|go)\b(?! an? ))"
)
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
RULE = re.compile(
    r"(?i)(?:^|[,;:] |\b(?:but|and|please|just) )(?:do not|don['’]?t|avoid|no need to|make sure"
    r"|(?:never|always|only)(?! \w+(?:[^\Wsu]s|[^\We]ed)\b)"  # "never gets past" describes, "never pass" commands
    r"|keep(?! going)|stick (?:to|with))\s"
    r"|\b(?:from now on|going forward|(?:after|before) (?:each|every)|must(?:n['’]t)?|should (?:not|never|always)"
    r"|shouldn['’]t|(?:I|we) (?:prefer|(?:do not|don['’]?t) (?:want|need|care))"
    r"|we (?:never|always)(?! (?:\w+ed|saw|had|got|did)\b))\b"
)
HEDGED = re.compile(r"(?i)\?$|\b(?:maybe|might|perhaps|not sure|don['’]?t (?:know|think|understand|see))\b")
ASKS = re.compile(
    r"(?i)^\W*(?:(?:\w+ ){0,2}question\b|(?:why|how|what|where)\b|(?:is|are|does|did|should) (?:it|this|that|we|the)\b)"
)
# A rule needs a word besides these: "I don't want that" means nothing away from its place.
RULE_WORDS = words_of("don dont never always avoid only keep stick prefer care must mustn shouldn really like anymore")
LIFTS_A_RULE = re.compile(r"(?i)\b(?:you (?:can|may)|go ahead|never ?mind|after all|(?:fine|ok|okay) to|forget)\b")
QUESTION = re.compile(r"^(?:questions?: )+(\S.*)$", re.MULTILINE)


@dataclass
class Request:
    event: Event

    @cached_property
    def text(self) -> str:
        return masked(self.event.text, 0, READ_CHARACTERS)

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(self.text) - CHORES

    @property
    def is_answer(self) -> bool:
        """Tells whether the user picked it among the choices of an agent's question."""
        return self.event.label == "answer"

    @property
    def names_a_task(self) -> bool:
        """Tells whether it says by itself what to work on, as "yes", "commit that" and "/clear" do not."""
        if self.event.label in (*MID_TURN_LABELS, "command"):
            return False
        if len(self.words) >= MIN_WORDS_TO_STAND_ALONE or URL.search(self.text):
            return True
        if not self.text.isascii() and len(self.text) > 4 * MIN_WORDS_TO_STAND_ALONE:
            return True  # Some scripts put no spaces between words.
        is_mere_reaction = REACTION.match(self.text) and not ASSENT_WITH_A_TASK.match(self.text)
        return len(self.words) >= MIN_TASK_WORDS and not is_mere_reaction

    def earlier_events(self) -> QuerySet[Event]:
        """Returns what came before it, the latest first."""
        first, _ = addresses.events_of(self.event.thread_id)
        return Event.objects.filter(pk__range=(first, self.event.pk - 1), standing="").order_by("-pk")

    def corrects_course(self) -> bool:
        """Tells whether the user stopped the agent to say a few words about the work in hand."""
        if len(self.words) >= MIN_WORDS_TO_STAND_ALONE:
            return False
        if any(event.label == "interruption" for event in self.earlier_events()[:2]):
            return True
        return self._came_in_mid_turn()

    def _came_in_mid_turn(self) -> bool:
        """Tells whether it is a question that was typed while the agent was making calls."""
        before = self.earlier_events().filter(kind__in=("user", "assistant", "tool")).first()
        return before is not None and before.kind == "tool" and self.text.rstrip().endswith("?")

    def is_aside(self, next_task: "Request | None") -> bool:
        """Tells whether it is a few words that led to no call, and that were answered or passed over."""
        if len(self.words) >= MIN_WORDS_TO_STAND_ALONE:
            return False
        _, last = addresses.events_of(self.event.thread_id)
        end = next_task.event.pk if next_task else last
        followed = Event.objects.filter(pk__range=(self.event.pk, end), standing="")
        is_closed = next_task is not None or followed.filter(kind="assistant").exists()
        return is_closed and not followed.filter(kind="tool").exists()

    def echoes_the_agent(self, sentence: str) -> bool:
        """Tells whether a sentence was copied from a reply, as a draft is that the user pastes back."""
        replies = self.earlier_events().filter(kind="assistant")[:ECHOED_REPLIES]
        wording = sentence.lower().partition(" ")[2].rstrip(".!")  # The first word is often changed.
        return wording.count(" ") >= MIN_ECHOED_WORDS and any(wording in reply.text.lower() for reply in replies)

    def reply_before(self) -> Event | None:
        return self.earlier_events().filter(kind="assistant").first()

    def closing_reply(self) -> Event | None:
        """Returns the agent's last reply before the next prompt."""
        _, last = addresses.events_of(self.event.thread_id)
        prompts = Event.objects.filter(OPENS_TURN, thread=self.event.thread_id, pk__gt=self.event.pk)
        end = prompts.order_by("pk").values_list("pk", flat=True).first() or last
        return Event.objects.filter(pk__range=(self.event.pk, end), kind="assistant", standing="").order_by("pk").last()

    def as_line(self, width: int) -> str:
        """Gives an answer with the question that it answers."""
        if not self.is_answer:
            return masked_line(self.event.text, width)
        calls = self.earlier_events().filter(kind="tool")[:5]
        questions = next(filter(None, (QUESTION.findall(masked(call.text)) for call in calls)), [])
        answers = self.text.splitlines()
        if len(questions) != len(answers):
            questions = [" ".join(questions)]
            answers = ["; ".join(answers)]
        pairs = zip(questions, answers, strict=True)
        return "; ".join(
            f'asked "{masked_line(asked, width)}", chose "{masked_line(chosen, width)}"' for asked, chosen in pairs
        )


@dataclass(frozen=True)
class Rule:
    event: Event
    text: str


def requests_of(thread: Thread) -> list[Request]:
    """Returns the first request and the latest ones, in order, without those that were taken back."""
    prompts = Event.objects.filter(OPENS_TURN, thread=thread, standing="", pk__gte=own_start(thread)).order_by("pk")
    events = {event.pk: event for event in [*prompts[:3], *prompts.reverse()[:MAX_REQUESTS]]}
    return [Request(event) for _, event in sorted(events.items()) if _is_for_the_agent(event)]


def _is_for_the_agent(prompt: Event) -> bool:
    """A command such as /exit is for the harness. One such as /review sets the agent to work."""
    if prompt.label != "command":
        return True
    _, last = addresses.events_of(prompt.thread_id)
    later = Event.objects.filter(pk__range=(prompt.pk + 1, last)).exclude(kind="system").order_by("pk")
    is_followed_by_work = later.values_list("kind", flat=True).first() in ("assistant", "thinking", "tool")
    return is_followed_by_work and not prompt.text.startswith("!")


def goal_among(requests: list[Request]) -> Request | None:
    """Returns the latest request that set a task. An aside is the goal only where the agent worked on none."""
    tasks = [request for request in requests if request.names_a_task]
    latest_aside = None
    next_task = None
    for request in reversed(tasks):
        if request is not tasks[0] and request.corrects_course():
            continue
        if not request.is_aside(next_task):
            return request
        latest_aside = latest_aside or request
        next_task = request
    if latest_aside:
        return latest_aside
    return max(requests, key=lambda request: len(request.text), default=None)


def rules_in(requests: list[Request]) -> list[Rule]:
    """Returns the user's constraints and choices, the latest first, without those restated or lifted."""
    rules = []
    said_later: list[frozenset[str]] = []
    for request in reversed(requests):
        if request.is_answer:
            rules.append(Rule(request.event, request.as_line(MAX_RULE)))
            continue
        sentences = _own_sentences(request)
        for sentence in filter(RULE.search, sentences):
            words = words_of(sentence)
            is_overridden = any(2 * len(words & later) > len(words) for later in said_later)
            if words - RULE_WORDS and not is_overridden and not request.echoes_the_agent(sentence):
                rules.append(Rule(request.event, sentence))
        said_later += [words_of(said) for said in sentences if RULE.search(said) or LIFTS_A_RULE.search(said)]
    return rules


def _own_sentences(request: Request) -> list[str]:
    """Leaves out questions, doubts and what was pasted, such as all but the first paragraph of a long prompt."""
    text = request.text
    if len(request.event.text) > READ_CHARACTERS:
        text, _, _ = text.partition("\n\n")
    sentences = [sentence.strip(" -*\t") for sentence in SENTENCE_END.split(NOT_THEIR_WORDS.sub("\n", text))]
    short = [sentence for sentence in sentences if len(sentence) <= MAX_RULE]
    return [sentence for sentence in short if not HEDGED.search(sentence) and not ASKS.match(sentence)]
