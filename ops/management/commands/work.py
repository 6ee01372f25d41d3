import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from conversations.lib.command import counted
from conversations.lib.operations import Operation
from conversations.lib.verbs import OperationVerb
from conversations.masking import printable
from ops.collecting import operations as collecting
from retrieval.opening import operations as opening
from retrieval.work import operations


class Command(OperationVerb):
    help = "Say where work stands: with no action, the latest workstream of the project that you are in, or of any."
    operation = operations.resume
    actions = {
        "list": operations.list_streams,
        "show": operations.show,
        "search": operations.search,
        "why": operations.why,
        "handoff": operations.handoff,
        "open": opening.open_stream,
        "rename": operations.rename,
        "split": operations.split,
        "merge": operations.merge,
        "archive": operations.archive,
        "unarchive": operations.unarchive,
        "export": operations.export,
        "import": operations.import_stream,
        "checkpoint": operations.checkpoint,
        "commitments": operations.list_commitments,
        "done": operations.done,
        "drop": operations.drop,
        "reopen": operations.reopen,
        "watch": collecting.watch,
        "unwatch": collecting.unwatch,
    }

    def respond(self, operation: Operation[Any, Any], request: Any, flags: Mapping[str, Any]) -> None:
        if operation is operations.export and request.to is None:
            # The file is JSON already, so it is printed as it is, with or without --json.
            self.stdout.write(operation(request).content)
        elif operation is opening.open_stream and _can_ask() and not (request.yes or flags["json"]):
            self._open_after_asking(operation(request))
        else:
            super().respond(operation, request, flags)

    def _open_after_asking(self, listed: opening.Opening) -> None:
        self.stdout.write(printable(listed.listing()))
        if not listed.waiting:
            return
        self.stdout.write(f"Open {counted(len(listed.waiting), 'item')}? [y/N] ", ending="")
        self.stdout.flush()
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            self.stdout.write(printable(opening.opened(replace(listed, items=listed.waiting)).listing()))


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
