"""Works out threads' titles. A title may come from any file, so this runs whenever either side changes."""

from collections.abc import Iterable

import orjson
from django.db import connection, transaction
from django.db.models import QuerySet

from conversations.index import fulltext
from conversations.lib import home
from conversations.masking import unmasked_excerpt, unmasked_head
from conversations.models import Anchor, Title, addresses
from conversations.models.fields import unpack

INDEXED_CHARACTERS = 200
KEPT_CHARACTERS = 800
QUOTED_CHARACTERS = 4000  # of a first prompt, that a harness may have taken its title from

# For each thread: its title as it stands, the best one on offer, and its first prompt.
CANDIDATES = """
    SELECT thread.id, thread.title, (
        SELECT title.text FROM conversations_anchor AS anchor JOIN conversations_title AS title USING (key)
        WHERE anchor.thread_id = thread.id ORDER BY title.rank DESC, title.position DESC, title.text LIMIT 1
    ), coalesce((
        SELECT text FROM conversations_event WHERE thread_id = thread.id AND opens_turn
        AND NOT inherited AND label != 'command' AND text != '[image]' ORDER BY id LIMIT 1
    ), (
        SELECT text FROM conversations_event WHERE thread_id = thread.id AND opens_turn ORDER BY id LIMIT 1
    ), '')
    FROM conversations_thread AS thread WHERE thread.id IN (SELECT value FROM json_each(?))"""


def keys_on_offer(keys: Iterable[int]) -> set[int]:
    query = "SELECT key FROM conversations_title WHERE key IN (SELECT value FROM json_each(?))"
    return {key for (key,) in connection.connection.execute(query, [orjson.dumps(list(keys)).decode()])}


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
    passages = []
    for thread, old, offered, prompt in connection.connection.execute(CANDIDATES, [str(sorted(threads))]).fetchall():
        title = _title(offered, unpack(prompt))
        connection.connection.execute(
            "UPDATE conversations_thread SET title = ?, is_named = ? WHERE id = ?", [title, bool(offered), thread]
        )
        if title != old:
            address = addresses.event(thread, addresses.TITLE_POSITION)
            if old:
                fulltext.remove(address, address)
            if title:
                passages += fulltext.rows(address, "title", title[:INDEXED_CHARACTERS])
    fulltext.add(fulltext.PROSE, passages)


def _title(offered: str | None, prompt: str) -> str:
    """Never ends in half a secret, which would not be recognised, even if the harness made it by cutting the prompt."""
    prompt = prompt.strip()
    title = (offered or prompt).strip()
    opening = title.rstrip(".… ")
    if offered and prompt.startswith(opening) and (safe := unmasked_head(prompt, len(opening))) != opening:
        title = safe
    title = unmasked_head(title, KEPT_CHARACTERS)
    return unmasked_excerpt(title, prompt[:QUOTED_CHARACTERS]) if offered else title
