"""Gives a session back its user's own words, which a compaction's summary blurs."""

from conversations.masking import masked_line
from conversations.models import OPENS_TURN, Thread
from retrieval.hooks.quotations import Choice, Quotation
from retrieval.hooks.session import Session

MAX_PROMPTS = 10
WIDTH = 300


def choose(session: Session) -> Choice:
    thread = Thread.objects.filter(session_id=session.id, is_agent=False).order_by("-updated_at").first()
    if thread is None:
        return Choice(reason="The session has not been archived yet.")
    prompts = thread.events.filter(OPENS_TURN, standing="").exclude(label="command").order_by("-pk")
    quotations = [
        Quotation(
            masked_line(prompt.text, WIDTH), "The user said it.", thread.uid, prompt.number, prompt.at, "You were asked"
        )
        for prompt in prompts[:MAX_PROMPTS]
    ]
    return Choice(quotations, "The session has no prompts.")
