import sys
from argparse import ArgumentParser, BooleanOptionalAction
from datetime import date
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from conversations.lib import home
from conversations.lib.command import Verb, counted
from conversations.lib.errors import ArchiveError, UsageError
from conversations.masking import printable
from ops.backups import destinations
from ops.setup import clients, offers, setup_state, steps, survey

GROUPS = {"import": "the import", "service": "the service", "mcp": "MCP wiring", "skill": "the skill file"}


class Command(Verb):
    help = "Show what there is to archive, then offer the import, the service, a backup and MCP wiring."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--yes", action="store_true", help="take the defaults: your earlier choices, or else yes")
        parser.add_argument("--print", action="store_true", help="only show each client's configuration")
        parser.add_argument("--backup", type=Path, metavar="DEST", help="also back up to this folder")
        for group, what in GROUPS.items():
            parser.add_argument(f"--{group}", action=BooleanOptionalAction, help=f"accept or decline {what}")

    def handle(self, *args: Any, **flags: Any) -> None:
        self.as_json = flags["json"]
        if flags["print"]:
            if flags["yes"] or flags["backup"]:
                raise UsageError("--print changes nothing, so it cannot go with --yes or --backup.")
            self._print_configuration()
            return
        sources, problems = survey.survey_sources()
        self._say(*(map(_described, sources) if sources else ["No conversations were found here."]), *problems)
        self._say(f"The archive's folder is {home.folder()}.", "")
        choices = setup_state.load().choices
        offered = offers.available()
        given = {offer: flags[offer.name.partition(":")[0]] for offer in offered}
        answers = {offer: choices.get(offer.name, True) if given[offer] is None else given[offer] for offer in offered}
        defaults = {offer.name: answer for offer, answer in answers.items()}
        done = []
        if flags["yes"]:
            done = self._carry_out(answers, flags["backup"])
        elif sys.stdin.isatty() and sys.stdout.isatty() and not self.as_json:
            answers |= {
                offer: self._confirm(offer.question, answers[offer]) for offer in offered if given[offer] is None
            }
            done = self._carry_out(answers, flags["backup"] or self._ask_destination())
        else:
            self._say("Nothing was changed. Run this in a terminal to choose, or with --yes for these answers:")
            self._say(*(f"  {offer.question}: {'yes' if answer else 'no'}" for offer, answer in answers.items()))
            self._say(f"  Back up: {flags['backup'] or 'no, unless you add --backup DEST'}")
        if self.as_json:
            found = {"sources": list(map(vars, sources)), "problems": problems}
            self.print_json(found | {"offers": defaults, "steps": list(map(vars, done))})
        steps.check(done)

    def _carry_out(self, answers: dict[offers.Offer, bool], backup: Path | None) -> list[steps.SetupStep]:
        done = []
        for step in offers.carry_out(answers, backup.expanduser().absolute() if backup else None):
            self._say(step.message)
            done.append(step)
        known = destinations.known()
        if known.problem:
            self._say(known.problem)
        elif not known.paths:
            self._say("There is no backup yet. `threadark backup DEST` makes one, best on another disk.")
        return done

    def _print_configuration(self) -> None:
        ingests = offers.clients_ingest(setup_state.load())
        rows = []
        for client in clients.known():
            text = client.snippet(ingests=ingests)
            rows.append({"name": client.name, "path": str(client.file), "present": client.is_present, "text": text})
            self._say(f"{client.title}, in {client.file}:", text)
        self._say(f"The skill file is {clients.SKILL}.")
        if self.as_json:
            self.print_json({"clients": rows, "skill": str(clients.SKILL)})

    def _confirm(self, question: str, default: bool) -> bool:
        meanings = {"": default, "y": True, "yes": True, "n": False, "no": False}
        while (reply := self._ask(f"{question}? [{'Y/n' if default else 'y/N'}]").lower()) not in meanings:
            self._say("Please answer y or n.")
        return meanings[reply]

    def _ask_destination(self) -> Path | None:
        self._say(*(f"There are backups in {destination}." for destination in destinations.known().paths))
        reply = "y"
        while reply.lower() in ("y", "yes"):  # It follows a run of questions that take those.
            reply = self._ask("A folder to back up to now, best on another disk (Enter for none):")
        return None if reply.lower() in ("", "n", "no", "none") else Path(reply)

    def _ask(self, question: str) -> str:
        try:
            return input(f"{printable(question)} ").strip()
        except EOFError:
            raise ArchiveError("The questions were not all answered, so nothing was changed.") from None

    def _say(self, *lines: str) -> None:
        if lines and not self.as_json:
            self.stdout.write(printable("\n".join(lines)) + "\n")
            self.stdout.flush()


def _described(source: survey.SourceSummary) -> str:
    line = f"{source.name}{'' if source.enabled else ' (disabled)'}: {counted(source.files, 'file')}, "
    line += f"{decimal(source.bytes)}, {source.oldest} to {source.newest}"
    if source.kept_days is None or source.next_deletion is None:
        return line
    when = "at any time now" if source.next_deletion <= str(date.today()) else f"on {source.next_deletion}"
    return f"{line}\n  It deletes conversations after {counted(source.kept_days, 'day')}: the oldest may go {when}."
