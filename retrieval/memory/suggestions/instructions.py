"""Writes the accepted suggestions as Markdown, for AGENTS.md or CLAUDE.md. The caller holds `index.reading`."""

from conversations.masking import masked
from conversations.models import Memory
from conversations.models.memory import ACTIVE
from conversations.projects.catalog import Project
from retrieval.memory import lookup
from retrieval.memory.suggestions import verdicts

HEADINGS = {"rule": "Working here", "decision": "Decisions", "incident": "Known errors"}


def markdown(project: Project) -> str:
    """Takes each memory as it is now, so an edit shows and a retired one is left out."""
    accepted = verdicts.in_project(project).values("memory_id")
    memories = lookup.rows(Memory).filter(pk__in=accepted, state=ACTIVE).order_by("created_at", "id")
    sections = []
    for kind, heading in HEADINGS.items():
        if items := [_item(memory) for memory in memories if memory.kind == kind]:
            sections.append("\n".join([f"## {heading}", "", *items]))
    return "\n\n".join(sections)


def _item(memory: Memory) -> str:
    body = [f"  {line}" for line in masked(memory.body).splitlines() if line.strip()]
    return "\n".join([f"- {masked(memory.title)}", *body])
