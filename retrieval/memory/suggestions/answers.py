"""The shapes of the answers about suggestions. Every text in them is masked already."""

from dataclasses import dataclass

from conversations.lib.answers import Answer
from conversations.lib.command import counted
from conversations.provider import moment
from retrieval import threads


@dataclass
class SuggestionEvidence:
    thread_id: str
    event: int
    at: str | None
    speaker: str  # user, assistant or tool
    quote: str
    url: str

    def place(self) -> str:
        return f"{self.speaker}, {threads.local(moment(self.at))}, thread {self.thread_id} e{self.event}"


@dataclass
class Suggestion:
    id: str
    kind: str
    title: str
    body: str
    count: int
    sessions: int
    evidence: list[SuggestionEvidence]

    def frequency(self) -> str:
        return "once" if self.count == 1 else f"{self.count:,} times in {counted(self.sessions, 'session')}"

    def as_text(self) -> str:
        lines = [f"{self.id} {self.kind}: {self.title} ({self.frequency()})"]
        if self.body:
            lines.append(f"  {self.body}")
        for cited in self.evidence:
            is_shown_already = cited.quote.casefold() in f"{self.title}\n{self.body}".casefold()
            lines.append(f"  from {cited.place()}" if is_shown_already else f'  "{cited.quote}" ({cited.place()})')
        return "\n".join(lines)


@dataclass
class Suggestions(Answer):
    project: str
    suggestions: list[Suggestion]
    total: int
    are_dismissed: bool

    def as_text(self) -> str:
        if not self.total:
            return f"No {'dismissed ' if self.are_dismissed else ''}suggestions for {self.project}."
        parts = [suggestion.as_text() for suggestion in self.suggestions]
        if left_out := self.total - len(self.suggestions):
            parts.append(f"[{left_out:,} more: raise --limit.]")
        if self.are_dismissed:
            parts.append("To bring one back: threadark memory dismiss ID --undo")
        else:
            parts.append(
                "To keep one: threadark memory accept ID [--title T] [--body B]. To drop it: memory dismiss ID"
            )
        return "\n\n".join(parts)


@dataclass
class SuggestionState(Answer):
    id: str
    title: str
    state: str

    def as_text(self) -> str:
        return f"{self.id} is {self.state}: {self.title}"


@dataclass
class AgentInstructions(Answer):
    project: str
    markdown: str

    def as_text(self) -> str:
        return self.markdown

    def warnings(self) -> list[str]:
        return [] if self.markdown else [f"No suggestion for {self.project} has been accepted."]
