"""Keeps an encrypted archive's text out of the service's log, which systemd or launchd stores in the clear."""

import logging
import sys
import traceback
from typing import Any

from conversations.keys import vault
from conversations.lib import home

LEFT_OUT = "Its details are left out, because the archive is encrypted. `threadark serve` in a terminal shows them."


def use_if_encrypted() -> None:
    """An error's message may quote a transcript or a query. Its kind and its place in the code cannot."""
    if sys.stderr.isatty() or not vault.is_encrypted(home.folder()):
        return
    logging.setLogRecordFactory(_record_without_text)
    sys.excepthook = lambda kind, _, trace: print(_described(kind, trace), file=sys.stderr)


def _record_without_text(*arguments: Any, **options: Any) -> logging.LogRecord:
    record = logging.LogRecord(*arguments, **options)
    kind, _, trace = record.exc_info or (None, None, None)
    record.msg = _described(kind, trace) if kind else f"{record.name} reported a fault. {LEFT_OUT}"
    record.args = None
    record.exc_info = None
    return record


def _described(kind: type[BaseException], trace: Any) -> str:
    return "".join([*traceback.format_tb(trace), f"{kind.__name__}. {LEFT_OUT}"])
