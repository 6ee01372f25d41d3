"""Finds what was said around an edit: what the person asked for, and how the agent explained it."""

from dataclasses import dataclass

from conversations.masking import masked_line
from conversations.models import OPENS_TURN, Event, addresses

WIDTH = 400
SHORT_PROMPT = 40  # characters. "Yes, do it" gives no reason, so the prompt before it is wanted too.
MAX_PROMPTS_BACK = 5


@dataclass(frozen=True)
class Remark:
    event: int
    text: str


@dataclass(frozen=True)
class Reasons:
    prompt: Remark | None
    earlier_prompt: Remark | None
    explanation: Remark | None
    conclusion: Remark | None


def around(edit: Event) -> Reasons:
    first, last = addresses.events_of(edit.thread_id)
    before = Event.objects.filter(pk__gte=first, pk__lt=edit.pk, standing__in=("", edit.standing)).order_by("-pk")
    after = Event.objects.filter(pk__gt=edit.pk, pk__lte=last, standing__in=("", edit.standing)).order_by("pk")
    prompts = list(before.filter(OPENS_TURN)[:MAX_PROMPTS_BACK])
    prompt = prompts[0] if prompts else None
    fuller_prompt = next((event for event in prompts if len(event.text) > SHORT_PROMPT), None)
    next_prompt = after.filter(OPENS_TURN).first()
    lead_in = before.filter(kind="assistant", pk__gt=prompt.pk if prompt else first).first()
    closing = after.filter(kind="assistant", pk__lte=next_prompt.pk if next_prompt else last).last()
    return Reasons(
        prompt=_remark(prompt),
        earlier_prompt=_remark(fuller_prompt) if fuller_prompt != prompt else None,
        explanation=_remark(lead_in or closing),
        conclusion=_remark(closing) if lead_in else None,
    )


def _remark(event: Event | None) -> Remark | None:
    return Remark(event.number, masked_line(event.text, WIDTH)) if event else None
