"""The tokens in the Copilot CLI's event log.

Recent versions write a record for each call to the model. Earlier ones give a reply's output with the reply, and the
rest only at shutdown. A resumed session may have runs of both kinds.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from conversations.provider import Record, Usage, as_dict, as_int, as_str, moment

COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
RUN_STARTS = ("session.start", "session.resume")


def line_id(session_id: str, record: Record) -> str:
    """Names a line in every file that repeats it, such as a fork's."""
    line = record.data
    return f"{line['id']}/{line.get('timestamp')}" if line.get("id") else f"{session_id}/{record.key}"


def read_usage(session_id: str, records: list[Record]) -> Iterator[Usage]:
    summed = _SummedUsage(session_id)
    for run in _runs(records):
        calls = [record for record in run if record.data.get("type") == "session.usage_record"]
        for record in calls:
            counts = as_dict(as_dict(record.data.get("data")).get("usage"))
            call_id = as_str(as_dict(counts.get("accounting")).get("usageId")) or line_id(session_id, record)
            yield _usage(call_id, record, as_str(counts.get("model")), counts)
        # These are read either way, because the totals run on from one run into the next.
        sums = [usage for record in run for usage in summed.usage_in(record)]
        if not calls:
            yield from sums


def _runs(records: list[Record]) -> list[list[Record]]:
    runs: list[list[Record]] = [[]]
    for record in records:
        if record.data.get("type") in RUN_STARTS:
            runs.append([])
        runs[-1].append(record)
    return runs


class _SummedUsage:
    def __init__(self, session_id: str) -> None:
        self.session_id = session_id
        self.model = ""
        self.has_output_in_replies = False
        self.totals: dict[str, Counter[str]] = defaultdict(Counter)  # at the last shutdown, by start and model

    def usage_in(self, record: Record) -> Iterator[Usage]:
        kind = record.data.get("type")
        data = as_dict(record.data.get("data"))
        name = line_id(self.session_id, record)
        self.model = as_str(data.get("selectedModel") or data.get("newModel") or data.get("chosenModel")) or self.model
        if kind == "assistant.message" and as_int(data.get("outputTokens")):
            self.has_output_in_replies = True
            yield _usage(name, record, as_str(data.get("model")) or self.model, {"outputTokens": data["outputTokens"]})
        elif kind == "session.compaction_complete":  # The totals leave this call out.
            counts = as_dict(data.get("compactionTokensUsed"))
            yield _usage(name, record, as_str(counts.get("model")) or self.model, counts)
        elif kind == "session.shutdown":
            for model, metrics in as_dict(data.get("modelMetrics")).items():
                series = f"{data.get('sessionStartTime', record.key)}/{model}"
                growth = self._growth(series, as_dict(as_dict(metrics).get("usage")))
                yield _usage(f"{name}/{model}", record, model, growth)

    def _growth(self, series: str, counts: dict[str, Any]) -> Counter[str]:
        """What has been used since the last shutdown, whose totals a resumed session carries on from."""
        totals = Counter({name: as_int(counts.get(name)) for name in COUNTS})
        growth = totals - self.totals[series]
        self.totals[series] = totals
        if self.has_output_in_replies:
            growth["outputTokens"] = 0
        return growth


def _usage(name: str, record: Record, model: str, counts: dict[str, Any]) -> Usage:
    read = as_int(counts.get("cacheReadTokens"))
    written = as_int(counts.get("cacheWriteTokens"))
    return Usage(
        name,
        moment(record.data.get("timestamp")),
        model,
        input=max(as_int(counts.get("inputTokens")) - read - written, 0),
        output=as_int(counts.get("outputTokens")),
        cache_read=read,
        cache_write=written,
        agent=as_str(record.data.get("agentId")) or None,
    )
