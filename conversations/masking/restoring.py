"""Puts the secrets back into a text that was edited while they were masked."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from conversations.lib.errors import UsageError
from conversations.masking import MASK, masked
from conversations.masking.finding import secrets_in


@dataclass(frozen=True)
class _Mask:
    """A mask in a text, with the words that stand beside it on its line."""

    number: int
    before: str
    after: str


# From the surest sign that two masks are the same one, to the weakest: that each is the only one left.
_LIKENESSES: tuple[Callable[[_Mask], object], ...] = (
    lambda mask: (mask.before, mask.after),
    lambda mask: mask.before,
    lambda mask: mask.after,
    lambda mask: None,
)


def restored(edited: str, stored: str) -> str:
    """Replaces each mask in `edited` with what it hid in `stored`. It refuses to guess, and to uncover a secret."""
    edited = edited.replace("\r\n", "\n")
    shown = masked(stored)
    if edited == shown:
        return stored
    hidden = _hidden_in(stored)
    if edited == stored or all(secret == MASK for secret in hidden):
        return edited
    originals = _originals(_masks_in(edited), _masks_in(shown))
    text, *pieces = edited.split(MASK)
    spans = []
    for number, piece in enumerate(pieces):
        secret = hidden[originals[number]]
        if secret != MASK:
            spans.append((len(text), len(text) + len(secret)))
        text += secret + piece
    recognised = secrets_in(text, 0, len(text))
    for start, end in spans:
        if not any(first <= start and end <= last for first, last in recognised):
            raise UsageError(
                f"This wording would uncover the secret behind {MASK}. Keep the words next to it, or take it out. "
                "Nothing was stored."
            )
    return text


def _hidden_in(stored: str) -> list[str]:
    """Lists what each mask in the shown text stands for. One that was typed stands for itself."""
    hidden = []
    position = 0
    for start, end in secrets_in(stored, 0, len(stored)):
        hidden += [MASK] * stored.count(MASK, position, start)
        hidden.append(stored[start:end])
        position = end
    return hidden + [MASK] * stored.count(MASK, position)


def _masks_in(text: str) -> list[_Mask]:
    pieces = text.split(MASK)
    return [
        _Mask(number, before=pieces[number].rpartition("\n")[2], after=pieces[number + 1].partition("\n")[0])
        for number in range(len(pieces) - 1)
    ]


def _originals(edited: list[_Mask], shown: list[_Mask]) -> dict[int, int]:
    """Pairs each mask of the edited text with the one that was shown, by their numbers."""
    originals: dict[int, int] = {}
    for likeness in _LIKENESSES:
        taken = set(originals.values())
        candidates = _grouped([mask for mask in shown if mask.number not in taken], likeness)
        unpaired = _grouped([mask for mask in edited if mask.number not in originals], likeness)
        for key, numbers in unpaired.items():
            # Masks on lines that read the same, and that were left alone, keep their order.
            is_clear = len(numbers) == 1 or likeness is _LIKENESSES[0]
            if is_clear and len(numbers) == len(candidates[key]):
                originals.update(zip(numbers, candidates[key], strict=True))
    if len(originals) < len(edited):
        raise UsageError(
            f"It is not clear which secret each {MASK} stands for. Change one such line at a time. Nothing was stored."
        )
    return originals


def _grouped(masks: list[_Mask], likeness: Callable[[_Mask], object]) -> dict[object, list[int]]:
    numbers: dict[object, list[int]] = defaultdict(list)
    for mask in masks:
        numbers[likeness(mask)].append(mask.number)
    return numbers
