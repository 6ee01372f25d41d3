"""Finds the records, in other logs, that give a thread its title: a summary in a later session's file, say."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from conversations import provider as api
from conversations.journal.redactions import Redaction, new_salt, redaction
from conversations.lib import home
from conversations.models import Anchor, Log, Title
from conversations.models.fields import among
from conversations.plugins import registry
from conversations.truth.reader import LogReader
from ops.forgetting.json_spans import STRING

VALUE = re.compile(rb"(%b)\s*(:)?" % STRING, re.DOTALL)  # A string that a colon follows is a key.


def elsewhere(threads: list[int]) -> dict[str, list[Redaction]]:
    """Gives the redactions that blank these threads' titles in other logs, by thread id.

    A title that also names a thread which stays, such as a fork, is that thread's own.
    """
    keys = among(threads)
    offers = Title.objects.filter(is_own=False)
    anchors = Anchor.objects.filter(key__in=offers.values("key"))
    staying = set(anchors.exclude(thread__in=keys).values_list("key", flat=True))
    to_be_forgotten = anchors.filter(thread__in=keys).values_list("key", "thread__uid")
    owners = {key: uid for key, uid in to_be_forgotten if key not in staying}
    salt = new_salt()
    found: dict[str, dict[bytes, Redaction]] = defaultdict(dict)
    for log in Log.objects.filter(pk__in=offers.filter(key__in=among(list(owners))).values("log")):
        for data, title in _offered_in(log):
            named = ("anchor", title.anchor) if title.anchor else ("session", title.session or "")
            owner = owners.get(api.fingerprint("\0".join([log.source, *named])))
            values = (match for match in VALUE.finditer(data) if not match[2])
            if owner and title.text:
                spans = [
                    (match.start(1) + 1, match.end(1) - 1) for match in values if api.loads(match[1]) == title.text
                ]
                found[owner][data] = redaction(data, spans, salt=salt)
    return {owner: list(records.values()) for owner, records in found.items()}


def _offered_in(row: Log) -> Iterator[tuple[bytes, api.Title]]:
    """Yields the titles in every revision of a log, even those that were replaced, which the index does not keep."""
    provider = registry.load().providers.get(row.source)
    if provider is None:
        return
    with LogReader(home.truth(), row.name) as log:
        layout = log.layout()
        for part in layout.parts.values():
            parser = provider.parser(row.name, layout.header.get("parent"), {}, lambda name: None)
            for slot, place in part.places():
                content = log.content(place)
                if content is None or not isinstance(data := api.loads(content.inline), dict):
                    continue
                record = api.Record(part.name, content.key or str(slot), content.inline, data, place.line, place.offset)
                with suppress(Exception):  # Projection has met the same fault, and reported it.
                    items = list(parser.feed(record))
                    yield from ((content.inline, item) for item in items if isinstance(item, api.Title))
