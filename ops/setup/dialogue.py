"""The conversation that `setup` has with the user: what it found, what it offers, and what it did."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.core.management.base import OutputWrapper

from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.masking import printable
from ops.backups import destinations
from ops.compacting import schedule
from ops.setup import clients, hook_entries, offers, setup_state, steps, survey
from ops.sync import remembered
from ops.sync.drill import remote_at
from retrieval.semantic import settings


@dataclass(frozen=True)
class SetupReport:
    sources: list[survey.SourceSummary]
    problems: list[str]
    offers: dict[str, bool]  # the answers that --yes gives, by the offer's name
    steps: list[steps.SetupStep]


@dataclass(frozen=True)
class ClientSnippet:
    name: str
    path: str
    present: bool
    text: str


@dataclass(frozen=True)
class ClientConfiguration:
    clients: list[ClientSnippet]
    skill: str
    hooks: list[ClientSnippet]


class SetupDialogue:
    """A silent dialogue, as for --json, neither prints nor asks."""

    def __init__(self, output: OutputWrapper, *, is_silent: bool) -> None:
        self.output = output
        self.is_silent = is_silent

    def run(
        self, given: Mapping[str, bool | None], backup: Path | None, remote: str | None, *, takes_defaults: bool
    ) -> SetupReport:
        """`given` holds the answer, if any, that a flag gave for each group of offers."""
        sources, problems = survey.survey_sources()
        found = [source.as_text() for source in sources] or ["No conversations were found here."]
        self._say(*found, *problems)
        self._say(f"The archive's folder is {home.folder()}.", "")
        answers = _default_answers(given)
        if given[offers.COMPACT] is None and sum(source.bytes for source in sources) < offers.WORTH_COMPACTING:
            answers = {offer: answer for offer, answer in answers.items() if offer.name != offers.COMPACT}
        defaults = {offer.name: answer for offer, answer in answers.items()}
        done = []
        if takes_defaults:
            done = self._carry_out(answers, backup, remote)
        elif sys.stdin.isatty() and sys.stdout.isatty() and not self.is_silent:
            for offer in answers:
                if given[offer.group] is None:
                    answers[offer] = self._confirm(offer.question, answers[offer])
            if not (backup or remote):
                backup, remote = self._ask_destination()
            done = self._carry_out(answers, backup, remote)
        else:
            self._say("Nothing was changed. Run this in a terminal to choose, or with --yes for these answers:")
            for offer, answer in answers.items():
                self._say(f"  {offer.question}: {'yes' if answer else 'no'}")
            self._say(f"  Back up: {backup or 'no, unless you add --backup DEST'}")
            if remote:
                self._say(f"  Sync with: {remote}")
        return SetupReport(sources, problems, defaults, done)

    def _carry_out(
        self, answers: dict[offers.Offer, bool], backup: Path | None, remote: str | None
    ) -> list[steps.SetupStep]:
        done = []
        for step in offers.carry_out(answers, backup.expanduser().absolute() if backup else None, remote):
            self._say(step.message)
            done.append(step)
        known = destinations.known()
        if known.problem:
            self._say(known.problem)
        elif not (known.paths or remembered.has_any()):
            self._say(f"There is no backup yet. {destinations.FIRST_BACKUP}")
            self._say("`threadark sync REMOTE` keeps an encrypted copy instead, which your other machines can share.")
        return done

    def show_configuration(self) -> ClientConfiguration:
        ingests = offers.clients_ingest(setup_state.load())
        snippets = []
        for client in clients.known():
            text = client.snippet(ingests=ingests)
            snippets.append(ClientSnippet(client.name, str(client.file), client.is_present, text))
            self._say(f"{client.title}, in {client.file}:", text)
        self._say(f"The skill file is {clients.SKILL}.")
        hooks = []
        for harness in hook_entries.known():
            hooks.append(ClientSnippet(harness.name, str(harness.file), harness.folder.is_dir(), harness.snippet()))
            self._say("", f"The hooks of {harness.title}, in {harness.file}:", harness.snippet().rstrip())
        return ClientConfiguration(snippets, str(clients.SKILL), hooks)

    def _confirm(self, question: str, default: bool) -> bool:
        meanings = {"": default, "y": True, "yes": True, "n": False, "no": False}
        while (reply := self._ask(f"{question}? [{'Y/n' if default else 'y/N'}]").lower()) not in meanings:
            self._say("Please answer y or n.")
        return meanings[reply]

    def _ask_destination(self) -> tuple[Path | None, str | None]:
        """Returns a folder to back up to, or else a remote to sync with."""
        with suppress(ArchiveError):  # `status` reports a damaged record.
            self._say(*(f"This archive syncs with {remote.address}." for remote in remembered.remotes()))
        self._say(*(f"There are backups in {destination}." for destination in destinations.known().paths))
        reply = "y"
        while reply.lower() in ("y", "yes"):  # It follows a run of questions that take those.
            reply = self._ask("A folder to back up to now, best on another disk (Enter for none):")
        if reply.lower() in ("", "n", "no", "none"):
            return None, None
        remote = remote_at(reply)  # A bucket, an SFTP server, or a folder that another machine syncs with.
        return (None, remote) if remote else (Path(reply), None)

    def _ask(self, question: str) -> str:
        try:
            return input(f"{printable(question)} ").strip()
        except EOFError:
            raise ArchiveError("The questions were not all answered, so nothing was changed.") from None

    def _say(self, *lines: str) -> None:
        if lines and not self.is_silent:
            self.output.write(printable("\n".join(lines)) + "\n")
            self.output.flush()


def _default_answers(given: Mapping[str, bool | None]) -> dict[offers.Offer, bool]:
    """A flag decides, or else the user's earlier choice, or else the answer is yes."""
    earlier = setup_state.load().choices
    earlier[offers.MEANING] = settings.current().is_on  # The user may since have edited the setting.
    earlier[offers.COMPACT] = schedule.is_nightly()  # It changes the format, so it is never assumed.
    answers = {}
    for offer in offers.available():
        by_flag = given[offer.group]
        answers[offer] = earlier.get(offer.name, True) if by_flag is None else by_flag
    return answers
