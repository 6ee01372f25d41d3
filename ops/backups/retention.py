"""Which generations are kept."""

from dataclasses import dataclass, fields
from pathlib import Path

from conversations.lib import config
from conversations.lib.errors import ArchiveError
from ops.backups import generations


@dataclass(frozen=True)
class Retention:
    """Keeps the latest few, and the last of each of so many days, weeks and months (in UTC) that have a backup.

    Generations are taken in the order in which they were made, so one that a wrong clock named ages like any other.
    """

    keep_latest: int = 3
    keep_daily: int = 7
    keep_weekly: int = 4
    keep_monthly: int = 12

    @classmethod
    def configured(cls) -> "Retention":
        known = [field.name for field in fields(cls)]
        chosen = {key: value for key, value in config.section("backup").items() if key.startswith("keep")}
        for key, value in chosen.items():
            least = 1 if key == "keep_latest" else 0
            if key not in known:
                raise ArchiveError(f"In {config.path()}, [backup] has no setting {key}. Use {', '.join(known)}.")
            if type(value) is not int or value < least:
                raise ArchiveError(f"In {config.path()}, {key} under [backup] must be a whole number, {least} or more.")
        return cls(**chosen)

    def expired(self, newest_first: list[Path]) -> list[Path]:
        times = {path: time for path in newest_first if (time := generations.made_at(path))}
        kept = set(list(times)[: self.keep_latest])
        for count, period in ((self.keep_daily, "%Y-%j"), (self.keep_weekly, "%G-%V"), (self.keep_monthly, "%Y-%m")):
            last_of: dict[str, Path] = {}
            for path, time in times.items():
                last_of.setdefault(time.strftime(period), path)
            kept.update(list(last_of.values())[:count])
        return [path for path in times if path not in kept and not generations.pin_of(path).exists()]

    def remove_expired(self, destination: Path) -> list[str]:
        expired = self.expired(generations.of_this_machine(destination))
        for generation in expired:
            # It stops being a generation in one step, before it loses any file.
            hidden = generation.with_name(f".{generation.name}")
            generations.rename(generation, hidden)
            generations.discard(hidden)
        return [generation.name for generation in expired]
