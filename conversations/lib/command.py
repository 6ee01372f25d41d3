"""What every verb has in common: exit codes, errors without tracebacks, `--json`, and progress."""

import json
import os
import sys
import time
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connections

from conversations import index
from conversations.keys import vault
from conversations.lib import home
from conversations.lib.errors import ArchiveError, UsageError
from conversations.masking import printable

# Told how much is done, and how much there is in all.
Progress = Callable[[int, int], None]


class Verb(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }
    has_json = True
    is_intermixed = False  # An optional positional argument may follow flags.

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        # An abbreviation that works today would break when a later release adds a flag.
        parser = super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)
        if self.has_json:
            parser.add_argument("--json", action="store_true", help="print one JSON document")
        return parser

    def add_arguments(self, parser: ArgumentParser) -> None:
        pass

    def needs_key(self, flags: dict[str, Any]) -> bool:
        """Tells whether the verb opens anything that an encrypted archive protects."""
        return True

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            # Before anything is opened: without its key, an encrypted file looks like a damaged one.
            if self.needs_key(options):
                vault.key_of(home.folder())
            with index.translate_errors():
                super().execute(*args, **options)
            sys.stdout.flush()
        except ArchiveError as error:
            raise CommandError(printable(str(error)), returncode=2 if isinstance(error, UsageError) else 1) from error
        except BrokenPipeError:
            # The reader, such as `head`, has seen enough. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            raise CommandError(printable(f"{error.filename or 'Output'}: {error.strerror or error}.")) from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted. Nothing is lost; run the command again to finish.") from None
        return None

    def run_from_argv(self, argv: list[str]) -> None:
        self._called_from_command_line = True
        parser = self.create_parser(argv[0], argv[1])
        parse = parser.parse_intermixed_args if self.is_intermixed and "--" not in argv else parser.parse_args
        options = vars(parse(argv[2:]))
        try:
            self.execute(**options)
        except CommandError as error:
            if options["traceback"]:
                raise
            self.tell(f"threadark {argv[1]}: {error}")
            sys.exit(error.returncode)
        finally:
            connections.close_all()  # The last to close the index folds its write-ahead log in.

    def print_json(self, document: object) -> None:
        self.stdout.write(json.dumps(document, ensure_ascii=False))

    def answer(self, flags: dict[str, Any], document: object, text: str) -> None:
        if flags["json"]:
            self.print_json(document)
        else:
            self.stdout.write(printable(text))

    def tell(self, message: str) -> None:
        print(printable(message), file=sys.stderr)

    def say_waiting(self) -> None:
        self.tell("Another process is writing to the archive; waiting for it to finish.")

    @contextmanager
    def progress(self, description: str) -> Iterator[Progress]:
        if not sys.stderr.isatty():
            yield lambda done, total: None
            return
        from rich.console import Console
        from rich.progress import Progress as Bar

        with Bar(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
            task = bar.add_task(description, total=None)
            drawn = 0.0

            # Drawn by the caller's thread: a process that forks must have no other.
            def update(done: int, total: int) -> None:
                nonlocal drawn
                if time.monotonic() - drawn > 0.1:
                    bar.update(task, completed=done, total=total, refresh=True)
                    drawn = time.monotonic()

            yield update


class Actions:
    """The sub-commands of a verb. The chosen one is the flag `action`."""

    def __init__(self, parser: ArgumentParser, *, required: bool = False) -> None:
        self.parsers = parser.add_subparsers(dest="action", metavar="ACTION", required=required)

    def add(self, name: str, summary: str, subject: str | None = None) -> ArgumentParser:
        added: ArgumentParser = self.parsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.add_argument("--json", action="store_true", default=SUPPRESS, help="print one JSON document")
        if subject:
            added.add_argument("subject", metavar=subject)
        return added


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
