"""Works out threads' titles. A title may come from any file, so this runs whenever either side changes."""

from collections.abc import Iterable, Iterator

from django.db import transaction
from django.db.models import F, OrderBy, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from conversations.index import fulltext
from conversations.lib import home
from conversations.masking import unmasked_excerpt, unmasked_head
from conversations.models import OPENS_TURN, Anchor, Event, Thread, Title, addresses
from conversations.models.fields import PackedTextField, among
from ingest.extract import subjects
from ingest.projection import bulk

INDEXED_CHARACTERS = 200
KEPT_CHARACTERS = 800
QUOTED_CHARACTERS = 4000  # of a prompt, from which a title may have been taken
PROMPTS_TRIED = 5
TELLING = Q(inherited=False) & ~Q(label="command") & ~Q(text="[image]")

PromptOrder = tuple[OrderBy | str, ...]
BY_PLACE: PromptOrder = ("pk",)
# Machines list a thread's revisions in the order in which they met them, and must still agree on its title.
BY_TIME: PromptOrder = (F("at").asc(nulls_last=True), "pk")


def keys_on_offer(keys: Iterable[int]) -> set[int]:
    return set(Title.objects.filter(key__in=among(list(keys))).values_list("key", flat=True))


def threads_named_by(offers: QuerySet[Title]) -> set[int]:
    if not offers.exists():
        return set()
    return set(Anchor.objects.filter(key__in=offers.values("key")).values_list("thread", flat=True))


def settle_pending() -> None:
    """Hands out the titles that files offer to other files' threads. It reads every anchor, so it ends a pass."""
    pending = Title.objects.filter(is_pending=True)
    if pending.exists():
        with home.index_lock(), transaction.atomic():
            settle(threads_named_by(pending))
            pending.update(is_pending=False)


def settle(threads: set[int]) -> None:
    """Gives each thread the best title on offer, or else the subject of its first prompts."""
    if not threads:
        return
    earlier = Event.objects.filter(OPENS_TURN, thread__in=among(sorted(threads)), standing=Event.Standing.EARLIER)
    revised = set(earlier.values_list("thread", flat=True))
    _settle(threads - revised, BY_PLACE)
    _settle(revised, BY_TIME)


def _settle(threads: set[int], order: PromptOrder) -> None:
    if not threads:
        return
    candidates = Thread.objects.filter(pk__in=among(sorted(threads))).values_list(
        "pk", "title", "branch", _best_offer(), _first_prompt(order)
    )
    settled = []
    passages = []
    for thread, old_title, branch, offered, prompt in candidates:
        title = _offered_title(offered, prompt) if offered else _title_from_prompts(thread, branch, prompt, order)
        settled.append((title, bool(offered), thread))
        if title == old_title:
            continue
        address = addresses.event(thread, addresses.TITLE_POSITION)
        if old_title:
            fulltext.remove(address, address)
        if title:
            passages += fulltext.rows(address, "title", title[:INDEXED_CHARACTERS])
    bulk.set_titles(settled)
    fulltext.add(fulltext.PROSE, passages)


def _best_offer() -> Subquery:
    anchors = Anchor.objects.filter(thread=OuterRef(OuterRef("pk")))
    offers = Title.objects.filter(key__in=anchors.values("key"))
    return Subquery(offers.order_by("-rank", "-position", "text").values("text")[:1])


def _first_prompt(order: PromptOrder) -> Coalesce:
    prompts = Event.objects.filter(OPENS_TURN, thread=OuterRef("pk")).order_by(*order)
    return Coalesce(
        Subquery(prompts.filter(TELLING).values("text")[:1]),
        Subquery(prompts.values("text")[:1]),
        Value(""),
        output_field=PackedTextField(),
    )


def _offered_title(offered: str, prompt: str) -> str:
    """A title must not end in half a secret, which masking would miss. The harness may have cut the prompt there."""
    prompt = prompt.strip()
    title = offered.strip()
    opening = title.rstrip(".… ")
    if prompt.startswith(opening) and (safe := unmasked_head(prompt, len(opening))) != opening:
        title = safe
    return unmasked_excerpt(unmasked_head(title, KEPT_CHARACTERS), prompt[:QUOTED_CHARACTERS])


def _title_from_prompts(thread: int, branch: str, first_prompt: str, order: PromptOrder) -> str:
    for prompt in _opening_prompts(thread, first_prompt, order):
        if subject := _subject(prompt):
            return subjects.with_branch(subject, branch)
    return unmasked_head(first_prompt.strip(), KEPT_CHARACTERS)


def _opening_prompts(thread: int, first_prompt: str, order: PromptOrder) -> Iterator[str]:
    """The first nearly always has a subject, so the others are read only when they are asked for."""
    yield first_prompt
    prompts = Event.objects.filter(OPENS_TURN, TELLING, thread=thread).order_by(*order)
    yield from prompts.values_list("text", flat=True)[1:PROMPTS_TRIED]


def _subject(prompt: str) -> str:
    """What is left out of a prompt may be all that marks a secret in the rest, so a subject stops short of one."""
    opening = unmasked_head(prompt.strip(), QUOTED_CHARACTERS)
    subject = subjects.of(opening)
    if subject != opening:
        subject = unmasked_excerpt(subject, opening)
    return unmasked_head(subject, KEPT_CHARACTERS)
