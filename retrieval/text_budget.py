"""Fits sections of text into a number of characters. Short ones stay whole, and long ones share what is left."""

from dataclasses import dataclass

CUT = "\n[Cut: raise max_chars.]"
MIN_USEFUL = 24  # characters of a section's text


@dataclass(frozen=True)
class Section:
    heading: str
    lines: list[str]  # in order of worth
    weight: int = 1
    more: str = ""  # how to get what was cut

    def __str__(self) -> str:
        return "\n".join([f"\n\n## {self.heading}", *self.lines])

    def within(self, room: int) -> str:
        if len(whole := str(self)) <= room:
            return whole
        ending = f"\n[More: {self.more}]" if self.more else ""
        ending, head = ending * (len(ending) < room // 3), len(self.heading) + 6
        if (end := room - len(ending) - 1) < head + MIN_USEFUL:
            return ""
        last_break = whole.rfind("\n", (head + end) // 2, end + 1)
        return (whole[:last_break] if last_break > 0 and ending else whole[:end].rstrip() + "…") + ending


def as_quotation(text: str) -> str:
    """So that its own headings cannot pass for the packet's."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


def fitted(head: str, sections: list[Section], foot: str, budget: int) -> str:
    """One short of the budget, for the line end that a terminal is sent."""
    sections = [section for section in sections if section.lines]
    foot = f"\n\n{foot}" if foot and len(head) + len(foot) < budget // 2 else ""
    room = budget - 1 - len(head) - len(foot)
    # Where there is too little for all, the last sections give way to the first.
    while len(sections) > 1 and room < sum(min(len(str(section)), 4 * MIN_USEFUL) for section in sections):
        sections.pop()
        room, foot = (room, foot) if foot.startswith(CUT) else (room - len(CUT), CUT + foot)
    weight, texts = sum(section.weight for section in sections), {}
    for place, section in sorted(enumerate(sections), key=lambda pair: len(str(pair[1])) / pair[1].weight):
        texts[place] = section.within(room * section.weight // weight)
        room, weight = room - len(texts[place]), weight - section.weight
    return "".join([head, *(texts[place] for place in sorted(texts)), foot])[: budget - 1]
