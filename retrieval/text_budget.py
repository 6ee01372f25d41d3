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
        """Returns as much as fits in `room` characters, or nothing if too little would to be of use."""
        whole = str(self)
        if len(whole) <= room:
            return whole
        ending = f"\n[More: {self.more}]" if self.more else ""
        if len(ending) >= room // 3:
            ending = ""
        heading_length = len(f"\n\n## {self.heading}\n")
        end = room - len(ending) - 1
        if end < heading_length + MIN_USEFUL:
            return ""
        last_break = whole.rfind("\n", (heading_length + end) // 2, end + 1)
        if last_break > 0 and ending:
            return whole[:last_break] + ending
        return whole[:end].rstrip() + "…" + ending


def as_quotation(text: str) -> str:
    """Quotes a text, so that its own headings cannot pass for a section's."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


def fitted(head: str, sections: list[Section], foot: str, budget: int, min_section: int = 4 * MIN_USEFUL) -> str:
    """Joins the parts into a text that is one short of the budget, to leave room for a terminal's line end."""
    sections = [section for section in sections if section.lines]
    foot = f"\n\n{foot}" if foot and len(head) + len(foot) < budget // 2 else ""
    room = budget - 1 - len(head) - len(foot)
    # Where there is too little for all, the last sections give way to the first.
    while len(sections) > 1 and room < sum(min(len(str(section)), min_section) for section in sections):
        sections.pop()
        if not foot.startswith(CUT):
            room -= len(CUT)
            foot = CUT + foot
    text = head + "".join(_share_room(sections, room)) + foot
    return text[: budget - 1]


def _share_room(sections: list[Section], room: int) -> list[str]:
    """Gives each section its share by weight. The shortest go first, so that what they do not need is left over."""
    texts = [""] * len(sections)
    weight_left = sum(section.weight for section in sections)
    shortest_first = sorted(enumerate(sections), key=lambda pair: len(str(pair[1])) / pair[1].weight)
    for position, section in shortest_first:
        texts[position] = section.within(room * section.weight // weight_left)
        room -= len(texts[position])
        weight_left -= section.weight
    return texts
