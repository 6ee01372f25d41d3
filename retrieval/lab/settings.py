"""Who may use the lab, and where it finds the owner's questions."""

from pathlib import Path

from conversations import access
from conversations.lib import config, home
from conversations.lib.errors import ArchiveError, ForbiddenError, NotFoundError


def require_open() -> None:
    if access.current() != access.OWNER:
        raise ForbiddenError("The search lab is the owner's alone.")
    if config.section("lab").get("enabled") is not True:
        raise NotFoundError(
            f"The search lab is off. To turn it on, put `enabled = true` under `[lab]` in {config.path()}."
        )


def is_open() -> bool:
    """Every page asks, so a damaged config.toml must not fail it."""
    try:
        require_open()
    except (ArchiveError, OSError):
        return False
    return True


def questions_path() -> Path:
    """Returns the file of questions. A relative path starts at the archive's folder."""
    named = str(config.section("lab").get("questions", "questions.jsonl"))
    return home.folder() / Path(named).expanduser()
