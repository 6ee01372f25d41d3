"""One step's outcome. A step that fails does not stop the others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from django.core.management.base import CommandError

from conversations.lib.errors import ArchiveError
from ops.setup.files import LeftAloneError
from ops.setup.managers import NoManagerError


@dataclass(frozen=True)
class SetupStep:
    name: str
    outcome: Literal["done", "planned", "declined", "skipped", "failed"]
    message: str


def attempt(name: str, action: Callable[[], str], *, dry_run: bool = False) -> SetupStep:
    try:
        return SetupStep(name, "planned" if dry_run else "done", action())
    except (LeftAloneError, NoManagerError) as error:
        return SetupStep(name, "skipped", str(error))
    except (ArchiveError, CommandError) as error:
        return SetupStep(name, "failed", str(error))
    except OSError as error:
        return SetupStep(name, "failed", f"{error.filename or name}: {error.strerror}.")


def check(steps: list[SetupStep]) -> None:
    if failed := [step.name for step in steps if step.outcome == "failed"]:
        raise ArchiveError(f"These steps failed: {', '.join(failed)}. Mend the cause, and run the command again.")
