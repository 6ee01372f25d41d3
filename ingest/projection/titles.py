"""Works out threads' titles. A title may come from any file, so this runs whenever either side changes."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from conversations.index import fulltext
from conversations.lib import home
from conversations.masking import unmasked_excerpt, unmasked_head
from conversations.models import OPENS_TURN, Anchor, Event, Thread, Title, addresses
from conversations.models.fields import PackedTextField, among
from ingest.projection import bulk

INDEXED_CHARACTERS = 200
KEPT_CHARACTERS = 800
QUOTED_CHARACTERS = 4000  # of a first prompt, that a harness may have taken its title from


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
    """Gives each thread the best title on offer, or else its first prompt."""
    if not threads:
        return
    candidates = Thread.objects.filter(pk__in=among(sorted(threads))).values_list(
        "pk", "title", _best_offer(), _first_prompt()
    )
    settled = []
    passages = []
    for thread, old_title, offered, prompt in candidates:
        title = _title(offered, prompt)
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


def _first_prompt() -> Coalesce:
    prompts = Event.objects.filter(OPENS_TURN, thread=OuterRef("pk")).order_by("pk")
    telling = prompts.filter(inherited=False).exclude(label="command").exclude(text="[image]")
    return Coalesce(
        Subquery(telling.values("text")[:1]),
        Subquery(prompts.values("text")[:1]),
        Value(""),
        output_field=PackedTextField(),
    )


def _title(offered: str | None, prompt: str) -> str:
    """A title must not end in half a secret, which masking would miss. The harness may have cut the prompt there."""
    prompt = prompt.strip()
    title = (offered or prompt).strip()
    opening = title.rstrip(".… ")
    if offered and prompt.startswith(opening) and (safe := unmasked_head(prompt, len(opening))) != opening:
        title = safe
    title = unmasked_head(title, KEPT_CHARACTERS)
    return unmasked_excerpt(title, prompt[:QUOTED_CHARACTERS]) if offered else title
