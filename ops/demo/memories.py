"""What the demo's invented developer chose to remember. Each cites the last reply of a story."""

from conversations import index
from conversations.models import Thread
from retrieval.memory import changes

# By a name for the links below: the kind, the title, the body, and the story.
# fmt: off
MEMORIES = {
    "sessions": ("decision", "Use server sessions, not JWTs", "No other service verifies our tokens, and signing out "
                 "everywhere must be possible.", "Settle the auth flow"),
    "signed out": ("incident", "Shoppers with two tabs were signed out", "Both tabs spent the same refresh token.",
                   "Why are shoppers signed out at random?"),
    "rotate": ("rule", "Rotate the session id at sign-in", "", "Settle the auth flow"),
    "charges": ("incident", "A retried webhook charged twice", "Two workers raced between the check and the insert.",
                "Stop webhooks from charging twice"),
    "index": ("decision", "A unique index decides which delivery wins", "", "Stop webhooks from charging twice"),
    "invoices": ("rule", "Never change an issued invoice", "Send a credit note instead.",
                 "Round tax per invoice, not per line"),
}
# fmt: on
LINKS = [("sessions", "resolves", "signed out"), ("rotate", "depends_on", "sessions"), ("index", "resolves", "charges")]


def remember() -> None:
    ids = {}
    with index.reading():
        for name, (kind, title, body, story) in MEMORIES.items():
            thread = Thread.objects.get(title=story)
            reply = thread.events.filter(kind="assistant").order_by("pk").last()
            ids[name] = changes.add(kind, title, body, thread.project, thread=thread, event=reply)
    for source, relation, target in LINKS:
        changes.link(ids[source], relation, ids[target])
