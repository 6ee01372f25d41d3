from collections.abc import Mapping
from typing import Any

from conversations.lib.operations import Operation
from conversations.lib.verbs import OperationVerb
from ops.collecting import operations as collecting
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
        else:
            super().respond(operation, request, flags)
