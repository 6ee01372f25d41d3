from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from conversations.lib.command import Verb, counted
from conversations.lib.errors import ArchiveError, NotFoundError, UsageError
from ops.sync import remembered
from ops.sync.report import LOSS_WARNING, SyncReport
from ops.sync.sync import change_passphrase, sync


class Command(Verb):
    help = (
        "Send what is new here to a remote, encrypted, and take what is new there. The passphrase comes from "
        f"THREADARK_PASSPHRASE or a prompt, unless the system keyring has the key. {LOSS_WARNING}"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "remote",
            nargs="?",
            metavar="REMOTE",
            help="a folder, s3://BUCKET/PREFIX or sftp://USER@HOST/PATH (default: each that is remembered)",
        )
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--verify", action="store_true", help="read back every object, and send again what is bad")
        what.add_argument(
            "--change-passphrase", action="store_true", help="to THREADARK_NEW_PASSPHRASE, or to one that you type"
        )
        what.add_argument("--retire", metavar="MACHINE", help="take over from a machine that is gone for good")
        what.add_argument("--remove", action="store_true", help="stop syncing with the remote, and leave it as it is")
        parser.add_argument("--force", action="store_true", help="with --retire: give up what cannot be taken over")

    def handle(self, *args: Any, **flags: Any) -> None:
        if flags["force"] and flags["retire"] is None:
            raise UsageError("--force goes with --retire.")
        addresses = _addresses(flags["remote"])
        if len(addresses) > 1 and (flags["remove"] or flags["change_passphrase"] or flags["retire"] is not None):
            raise UsageError(f"Name the remote: {' or '.join(addresses)}.")
        if flags["remove"]:
            self._remove(addresses[0], flags)
        elif flags["change_passphrase"]:
            change_passphrase(addresses[0], on_wait=self.say_waiting)
            self.answer(flags, {"remote": addresses[0]}, f"Changed the passphrase of {addresses[0]}. {LOSS_WARNING}")
        else:
            self._sync(addresses, flags)

    def _remove(self, address: str, flags: dict[str, Any]) -> None:
        if not remembered.find(address):
            raise NotFoundError(f"This archive does not sync with {address}.")
        remembered.remove(address)
        self.answer(flags, {"remote": address}, f"This archive no longer syncs with {address}. Nothing there changed.")

    def _sync(self, addresses: list[str], flags: dict[str, Any]) -> None:
        reports = []
        failed = 0
        for address in addresses:
            try:
                reports.append(self._sync_one(address, flags))
            except ArchiveError as error:
                if len(addresses) == 1:
                    raise
                self.tell(str(error))  # One that is away must not keep the others from being synced.
                failed += 1
        document = {"remotes": [asdict(report) for report in reports]}
        self.answer(flags, document, "\n".join(report.as_text() for report in reports))
        if failed := failed + sum(bool(report.failures) for report in reports):
            raise ArchiveError(f"{counted(failed, 'remote')} could not be synced in full, for the reasons above.")

    def _sync_one(self, address: str, flags: dict[str, Any]) -> SyncReport:
        chosen = {name: flags[name] for name in ("verify", "retire", "force")}
        with self.progress("Syncing") as progress:
            report = sync(address, may_ask=True, progress=progress, on_wait=self.say_waiting, **chosen)
        for problem in report.received.problems:
            self.tell(f"{problem.what} {problem.remedy}")
        for failure in report.failures:
            self.tell(str(failure))
        return report


def _addresses(typed: str | None) -> list[str]:
    if typed is not None:
        return [remembered.address_of(typed)]
    if not (known := remembered.remotes()):
        raise UsageError("No remote is remembered. Name one, as in `threadark sync ~/Dropbox/threadark`.")
    return [remote.address for remote in known]
