import sys
from collections.abc import Mapping
from typing import Any

from conversations.lib.command import counted
from conversations.lib.errors import UsageError
from conversations.lib.operations import Operation
from conversations.lib.verbs import OperationVerb
from retrieval import threads
from retrieval.export import formats, originals
from retrieval.export.operations import ExportRequest, export, revision_warnings


class Command(OperationVerb):
    operation = export

    def respond(self, operation: Operation[Any, Any], request: ExportRequest, flags: Mapping[str, Any]) -> None:
        """Without --to, the file's own bytes go to standard output."""
        lists_files = request.to is not None or (flags["json"] and request.format != "json")
        if lists_files:
            super().respond(operation, request, flags)
        elif request.format == formats.ORIGINAL:
            self._print_original(request)
        else:
            with threads.opened(request.thread_id) as thread:
                file = formats.rendered(thread, request.format)
            sys.stdout.buffer.write(file.content)

    def _print_original(self, request: ExportRequest) -> None:
        if sys.stdout.isatty():
            raise UsageError("Give --to DIR, or redirect the output to a file.")
        with threads.opened(request.thread_id) as thread:
            log = thread.log
        with originals.originals(log, request.revision) as original:
            for warning in revision_warnings(original.revision, original.revisions):
                self.tell(warning)
            sys.stdout.buffer.writelines(original.main_file())
            if others := len(original.parts) - 1:
                self.tell(f"The thread has {counted(others, 'more file')}; --to DIR writes them all.")
