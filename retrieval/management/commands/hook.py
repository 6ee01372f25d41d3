import sys
from argparse import ArgumentParser
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.db import connections

from conversations.lib.command import Verb
from retrieval.hooks import answering, log
from retrieval.hooks.harnesses import HARNESSES

FOR_PEOPLE = {"log", "--help", "-h"}
SHOWN_RUNS = 30


class Command(Verb):
    help = "Read a harness's hook call on standard input, and print what the archive has to add. `setup` installs it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("harness", choices=[*HARNESSES, "log"], help="log shows what was injected lately, and why")

    def run_from_argv(self, argv: list[str]) -> None:
        """A harness's call goes round argparse, whose exit code of 2 would make the harness block the prompt."""
        arguments = argv[2:]
        if not arguments and sys.stdin and sys.stdin.isatty():
            self.print_help(*argv[:2])
            return
        if FOR_PEOPLE.intersection(arguments):
            super().run_from_argv(argv)
            return
        output = answering.answer(arguments, sys.stdin)
        connections.close_all()
        if output:
            with suppress(OSError):  # The harness has stopped listening.
                print(output, flush=True)

    def handle(self, *args: Any, **flags: Any) -> None:
        runs = log.latest(SHOWN_RUNS)
        text = "\n".join(map(_described, runs)) or "No hook has run yet. `threadark setup` installs them."
        self.answer(flags, {"runs": [asdict(run) for run in runs]}, text)


def _described(run: log.HookRun) -> str:
    outcome = f"injected {run.characters:,} characters" if run.injected else f"silent. {run.reason}"
    facts = [run.at, run.harness, run.session_id[:8], run.moment, f"{run.milliseconds} ms", outcome]
    lines = ["  ".join(filter(None, facts))]
    for quoted in run.injected:
        event = "" if quoted.event is None else f"e{quoted.event}"
        source = " ".join(filter(None, [quoted.label, quoted.thread_id, event]))
        lines.append(f"    {source}: {quoted.reason}")
    return "\n".join(lines)
