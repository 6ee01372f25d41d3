"""The summary of a project's memory that an agent is given at start-up."""

import json

from conversations.lib.answers import as_json
from conversations.masking import masked_line
from retrieval.memory import describing, lookup
from retrieval.memory.answers import CoreItem, CoreSummary
from retrieval.memory.request import CoreRequest, RecallRequest

KIND_ORDER = ("rule", "decision", "incident", "entity", "observation")
BODY_WIDTH = 300
SEPARATOR = ", "  # between the items of a JSON list


def summarize(request: CoreRequest) -> CoreSummary:
    """Every title that fits comes before any body. The budget is for the JSON, and its Markdown is shorter."""
    in_project = lookup.matching(RecallRequest(project=request.project, kind=KIND_ORDER))
    memories = [memory for memory in in_project if memory.branch in ("", request.branch)]
    memories.sort(key=lambda memory: KIND_ORDER.index(memory.kind))

    summary = CoreSummary(masked_line(request.project, 100), records=[], left_out=len(memories))
    room = request.max_chars - 1 - _json_length(summary)
    for memory in memories:
        brief = describing.brief(memory)
        item = CoreItem(brief.id, brief.kind, brief.title, brief.by, brief.stale)
        cost = _json_length(item) + len(SEPARATOR)
        if cost > room:
            break
        summary.records.append(item)
        summary.left_out -= 1
        room -= cost

    for item, memory in zip(summary.records, memories, strict=False):
        body = masked_line(memory.body, BODY_WIDTH)
        cost = _json_length(body) - _json_length("")
        if cost <= room:
            item.body = body
            room -= cost
    return summary


def _json_length(value: object) -> int:
    return len(json.dumps(as_json(value), ensure_ascii=False))
