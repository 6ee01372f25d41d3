"""Memory as text, within a budget."""

import json
from itertools import groupby

from conversations import access, projects
from conversations.lib.command import counted
from conversations.masking import masked_line
from conversations.provider import moment
from retrieval import threads
from retrieval.memory import documents
from retrieval.memory.documents import Document
from retrieval.memory.records import ACTIVE
from retrieval.memory.request import RecallRequest, ShowRequest
from retrieval.text_budget import Section, as_quotation, fitted

HEADINGS = {"entity": "Entities"}


def search(request: RecallRequest) -> str:
    found = documents.search(request)
    if request.output == "json":
        return json.dumps(found, ensure_ascii=False)
    nothing = "No memory matches." + " Retired ones are left out unless asked for." * (not request.retired)
    blocks = [_result(result) for result in found["results"]]
    while True:
        left = found["total"] - len(blocks)
        foot = [f"[{left:,} more: raise limit or max_chars.]"] * bool(left)
        text = "\n\n".join([*found["notices"], *blocks, *foot] if found["total"] else [nothing, *found["notices"]])
        if len(text) < request.max_chars or len(blocks) < 2:
            return text[: request.max_chars - 1]
        blocks.pop()


def show(request: ShowRequest) -> str:
    record = documents.record(request.id)
    if request.output == "json":
        return json.dumps(record, ensure_ascii=False)
    cited = record["evidence"]
    proof = (
        [f"{_place(cited)} {cited['title']}", *([as_quotation(cited["quote"])] if cited["quote"] else [])]
        if cited
        else []
    )
    files = [f"- {path}{' (changed since)' * (path in record['changed_files'])}" for path in record["files"]]
    links = [
        f"- {link['source']} {link['relation']} {link['target']}".replace(record["id"], "this") + f": {link['title']}"
        for link in record["links"]
    ]
    history = [
        f"- v{old['version']} {_day(old['at'])} {old['action']} by {old['by']}: {old['reason']}".rstrip(": ")
        for old in reversed(record["history"])
    ]
    sections = [
        Section("Body", [as_quotation(record["body"])] * bool(record["body"]), 6, "raise max_chars"),
        Section("Evidence", proof, 2),
        Section("Files", files),
        Section("Links", links),
        Section("Conflicts", list(map(conflict, record["conflicts"]))),
        Section("History", history),
    ]
    return fitted(line(record), sections, "", request.max_chars)


def line(record: Document) -> str:
    facts = [
        projects.name_of(record["project"]),
        f"branch {record['branch']}" if record["branch"] else "",
        f"v{record['version']}",
        _day(record["updated_at"]),
        record["state"] if record["state"] != ACTIVE else "",
        *_cautions(record),
    ]
    return f"{record['id']} {record['kind']}: {record['title']} ({', '.join(filter(None, facts))})"


def conflict(lost: Document) -> str:
    head = (
        f"{lost['id']} by {lost['by']}, {_day(lost['at'])}: an edit of {lost['memory_id']} from "
        f"v{lost['base_version']}, which is now v{lost['current_version']}"
    )
    pairs = (
        f"\n  {name} now: {masked_line(lost['current'][name], 300)}\n  {name} offered: {masked_line(offered, 300)}"
        for name, offered in lost["changes"].items()
    )
    return head + "".join(pairs)


def core(summary: Document, budget: int) -> str:
    """Empty if there is nothing to tell, so that a start-up hook then costs nothing."""
    if not (summary["records"] or summary["left_out"]):
        return ""
    lines = [f"# Project memory: {projects.name_of(summary['project'])}"]
    for kind, records in groupby(summary["records"], lambda record: record["kind"]):
        lines += ["", f"## {HEADINGS.get(kind, f'{kind.title()}s')}"]
        for record in records:
            lines.append(f"- {record['title']} ({', '.join(filter(None, [record['id'], *_cautions(record)]))})")
            lines += [f"  {record['body']}"] * bool(record["body"])
    if summary["left_out"]:
        lines += ["", f"[{counted(summary['left_out'], 'other')}: memory_search]"]
    return "\n".join(lines)[: budget - 1]


def _cautions(record: Document) -> list[str]:
    return [f"by {record['by']}" * (record["by"] != access.OWNER.name), "possibly stale" * record["stale"]]


def _result(result: Document) -> str:
    lines = [line(result), masked_line(result["body"], 200)]
    lines.append(
        "; ".join(
            [
                f"why: {'; '.join(result['why'])}",
                *([f"from {_place(result['evidence'])}"] if result["evidence"] else []),
            ]
        )
    )
    return "\n  ".join(filter(None, lines))


def _place(cited: Document) -> str:
    return f"thread {cited['thread_id']}" + (f" e{cited['event']}" if cited["event"] else "")


def _day(time: str) -> str:
    return threads.local(moment(time))
