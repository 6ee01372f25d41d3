import sys
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from conversations.keys import passphrases
from conversations.lib import home
from conversations.lib.command import Verb, counted
from conversations.lib.errors import ArchiveError, UsageError
from ops.encrypting import encrypt
from ops.encrypting.report import EncryptReport

WARNING = "Without the passphrase, nobody can get the archive or its backups back."


class Command(Verb):
    help = f"Encrypt the archive and its backups, in place. {WARNING}"

    def add_arguments(self, parser: ArgumentParser) -> None:
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--undo", action="store_true", help="make the archive and its backups plain again")
        what.add_argument(
            "--change-passphrase", action="store_true", help=f"to {passphrases.NEW_VARIABLE}, or to one that you type"
        )
        what.add_argument("--no-keyring", action="store_true", help="keep the key out of the system keyring")
        parser.add_argument("--yes", action="store_true", help="do not ask")

    def handle(self, *args: Any, **flags: Any) -> None:
        before = encrypt.current()
        is_encrypted = bool(before and before.is_sealing)
        if flags["change_passphrase"]:
            with self.progress("Changing the passphrase") as progress:
                report = encrypt.change_passphrase(progress=progress, on_wait=self.say_waiting)
            text = _passphrase_changed(report)
        elif flags["undo"]:
            if is_encrypted:
                self._confirm(f"Decrypt {home.folder()} and its backups?", flags)
            with self.progress("Decrypting") as progress:
                report = encrypt.undo(progress=progress, on_wait=self.say_waiting)
            text = _decrypted(report)
        else:
            if not is_encrypted:
                self._confirm(f"Encrypt {home.folder()} and its backups? {WARNING}", flags)
            with self.progress("Encrypting") as progress:
                uses_keyring = not flags["no_keyring"]
                report = encrypt.encrypt(uses_keyring=uses_keyring, progress=progress, on_wait=self.say_waiting)
            text = _encrypted(report)
        self.answer(flags, asdict(report), text)

    def _confirm(self, question: str, flags: dict[str, Any]) -> None:
        if flags["yes"]:
            return
        if not sys.stdin.isatty():
            raise UsageError("There is no terminal to ask at. Nothing was changed. Give --yes.")
        self.tell(f"{question} [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ArchiveError("Nothing was changed.")


def _outcome(state: str, report: EncryptReport) -> str:
    backups = f", with {counted(report.generations, 'backup generation')}" if report.generations else ""
    return f"{home.folder()} is {state}{backups}. Converted {counted(report.files, 'file')} in it."


def _encrypted(report: EncryptReport) -> str:
    lines = [_outcome("encrypted", report)]
    if report.in_keyring:
        lines.append("The system keyring holds its key, so commands, hooks and the service need no passphrase.")
    else:
        lines.append(
            f"No keyring holds its key. Commands ask for the passphrase, or take it from {passphrases.VARIABLE}. "
            "Hooks and MCP servers cannot ask, and need that variable."
        )
    lines.append(WARNING)
    lines += [f"Still plain: {place}" for place in report.unreached]
    lines += [f"Still plain: {store} (a harness's own files)" for store in report.sources]
    lines.append("Snapshots, copies that you made and the disk's free space may also hold the plain text.")
    return "\n".join(lines)


def _decrypted(report: EncryptReport) -> str:
    return "\n".join([_outcome("plain", report), *(f"Still encrypted: {place}" for place in report.unreached)])


def _passphrase_changed(report: EncryptReport) -> str:
    lines = [f"Changed the passphrase of {home.folder()}, and of {counted(report.generations, 'backup generation')}."]
    lines += [f"Not reached: {place}" for place in report.unreached]
    lines.append("The key itself is the same, so the old passphrase still opens any copy that was made before.")
    return "\n".join(lines)
