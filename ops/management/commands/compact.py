from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import asdict
from typing import Any

from conversations.keys import vault
from conversations.lib import home
from conversations.lib.command import Verb, counted
from conversations.lib.errors import UsageError
from ops.compacting import compact, schedule


class Command(Verb):
    help = (
        "Store idle conversations compressed. They are read, searched and continued as before. "
        "Earlier releases cannot open the archive afterwards, unless you run --undo."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--idle-days",
            type=float,
            metavar="N",
            help=f"days since a conversation's last event (default: {schedule.DEFAULT_IDLE_DAYS}); 0 takes them all",
        )
        parser.add_argument("--nightly", action=BooleanOptionalAction, help="also do this every night, or stop that")
        parser.add_argument("--undo", action="store_true", help="make the logs plain again, and stop compacting")

    def handle(self, *args: Any, **flags: Any) -> None:
        if flags["undo"]:
            report, lines = self._undo(flags)
        else:
            report, lines = self._compact(flags)
        self.answer(flags, asdict(report) | {"nightly": schedule.is_nightly()}, "\n".join(lines))
        report.require_undamaged()

    def _undo(self, flags: dict[str, Any]) -> tuple[compact.CompactionReport, list[str]]:
        if flags["idle_days"] is not None or flags["nightly"]:
            raise UsageError("--undo unpacks everything, so it cannot go with --idle-days or --nightly.")
        with self.progress("Unpacking") as progress:
            report = compact.undo(self.say_waiting, progress)
        if vault.is_encrypted(home.folder()):
            return report, ["`nightly` will not compact. An encrypted archive's logs stay compressed."]
        return report, [report.summary("Unpacked")]

    def _compact(self, flags: dict[str, Any]) -> tuple[compact.CompactionReport, list[str]]:
        days = schedule.idle_days() if flags["idle_days"] is None else flags["idle_days"]
        if not 0 <= days <= schedule.MAX_IDLE_DAYS:
            raise UsageError(f"--idle-days must be from 0 to {schedule.MAX_IDLE_DAYS:,}.")
        if flags["nightly"] is False and flags["idle_days"] is None:
            schedule.set_nightly(is_on=False)
            return compact.unchanged(), ["`nightly` will not compact. What is compacted stays so."]
        with self.progress("Compacting") as progress:
            report = compact.compact(days, self.say_waiting, progress)
        if flags["nightly"] is not None:
            schedule.set_nightly(is_on=flags["nightly"])
        if flags["nightly"] and flags["idle_days"] is not None:
            schedule.set_idle_days(days)
        lines = [report.summary("Compacted")]
        if report.active:
            active = counted(report.active, "log")
            lines.append(f"Not idle for {days:g} days yet: {active}. --idle-days 0 takes them all.")
        if schedule.is_nightly():
            lines.append(f"`nightly` compacts what has been idle for {schedule.idle_days():g} days.")
        else:
            lines.append("To have this done every night, run `threadark compact --nightly`.")
        return report, lines
