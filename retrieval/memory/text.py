"""Memory's longer answers as text, within a budget."""

from itertools import groupby

from conversations.lib.command import counted
from conversations.masking import masked_line
from conversations.projects import catalog
from retrieval.memory.answers import (
    CitedThread,
    CoreSummary,
    LinkDetails,
    MemoryDetails,
    RecalledMemory,
    RecallResults,
    cautions,
)
from retrieval.memory.request import CoreRequest, RecallRequest, ShowRequest
from retrieval.text_budget import Section, as_quotation, fitted

IRREGULAR_HEADINGS = {"entity": "Entities"}


def results(found: RecallResults, request: RecallRequest) -> str:
    """Drops results from the end until the rest fit. The first is cut rather than dropped."""
    blocks = [_result(result) for result in found.results]
    text = _listing(found, blocks, request)
    while len(text) >= request.max_chars and len(blocks) > 1:
        blocks.pop()
        text = _listing(found, blocks, request)
    return text[: request.max_chars - 1]


def details(memory: MemoryDetails, request: ShowRequest) -> str:
    body = [as_quotation(memory.body)] if memory.body else []
    files = [f"- {path} (changed since)" if path in memory.changed_files else f"- {path}" for path in memory.files]
    symbols = [
        f"- {name} (changed since)" if name in memory.changed_symbols else f"- {name}" for name in memory.symbols
    ]
    sections = [
        Section("Body", body, weight=6, more="raise max_chars"),
        Section("Evidence", _evidence(memory.evidence), weight=2),
        Section("Files", files),
        Section("Symbols", symbols),
        Section("Links", [_link(link, memory.id) for link in memory.links]),
        Section("Conflicts", [conflict.as_text() for conflict in memory.conflicts]),
        Section("History", [version.as_text() for version in reversed(memory.history)]),
    ]
    return fitted(memory.headline(), sections, "", request.max_chars)


def core(summary: CoreSummary, request: CoreRequest) -> str:
    """Returns no text if there is nothing to tell, so that a start-up hook then costs nothing."""
    if not (summary.records or summary.left_out):
        return ""
    lines = [f"# Project memory: {catalog.shown_name(summary.project)}"]
    for kind, items in groupby(summary.records, lambda item: item.kind):
        heading = IRREGULAR_HEADINGS.get(kind, f"{kind.title()}s")
        lines += ["", f"## {heading}"]
        for item in items:
            facts = ", ".join(filter(None, [item.id, *cautions(item.by, is_stale=item.stale)]))
            lines.append(f"- {item.title} ({facts})")
            if item.body:
                lines.append(f"  {item.body}")
    if summary.left_out:
        lines += ["", f"[{counted(summary.left_out, 'other')}: memory_search]"]
    return "\n".join(lines)[: request.max_chars - 1]


def _listing(found: RecallResults, blocks: list[str], request: RecallRequest) -> str:
    if not found.total:
        nothing = "No memory matches."
        if not request.retired:
            nothing += " Retired ones are left out unless asked for."
        return "\n\n".join([nothing, *found.notices])
    paragraphs = [*found.notices, *blocks]
    if left_out := found.total - len(blocks):
        paragraphs.append(f"[{left_out:,} more: raise limit or max_chars.]")
    return "\n\n".join(paragraphs)


def _result(result: RecalledMemory) -> str:
    why = f"why: {'; '.join(result.why)}"
    if result.evidence:
        why += f"; from {result.evidence.place()}"
    lines = [result.headline(), masked_line(result.body, 200), why]
    return "\n  ".join(filter(None, lines))


def _evidence(cited: CitedThread | None) -> list[str]:
    if not cited:
        return []
    lines = [f"{cited.place()} {cited.title}"]
    if cited.quote:
        lines.append(as_quotation(cited.quote))
    return lines


def _link(link: LinkDetails, memory_id: str) -> str:
    phrase = f"{link.source} {link.relation} {link.target}".replace(memory_id, "this")
    return f"- {phrase}: {link.title}"
