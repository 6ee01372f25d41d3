"""`work watch` and `work unwatch`."""

from dataclasses import dataclass

from conversations import access
from conversations.lib.errors import UsageError
from conversations.lib.operations import operation
from conversations.lib.options import option
from conversations.plugins import collectors
from ops.collecting.answers import Collectors


@dataclass(frozen=True, kw_only=True)
class WatchRequest:
    directory: str = option("", str, "for --git, --files and --beads", positional=True, is_stored=True, metavar="DIR")
    git: bool = option(False, bool, "your commits in DIR", command_line_only=True)
    files: bool = option(False, bool, "the paths and times of the files that change in DIR", command_line_only=True)
    beads: bool = option(False, bool, "the open Beads issues of DIR, as commitments", command_line_only=True)
    browser: bool = option(False, bool, "addresses and titles from browsers' history", command_line_only=True)
    extension: bool = option(False, bool, "the same from a running Chrome, by its extension", command_line_only=True)
    plans: bool = option(False, bool, "agents' plan and task files", command_line_only=True)
    clipboard: bool = option(False, bool, "the text that you copy", command_line_only=True)
    windows: bool = option(False, bool, "the active window's application and title", command_line_only=True)
    skip: tuple[str, ...] = option(
        (), str, "leave out windows with this in their application or title", is_repeated=True, metavar="TEXT"
    )

    @property
    def names(self) -> list[str]:
        return [name for name in collectors.SOURCES if getattr(self, name)]


@operation(role=access.MAINTAINER)
def watch(request: WatchRequest) -> Collectors:
    """Turn collectors on, or list them."""
    from ops.collecting import switching  # Imported late: every other action of `work` would wait for it.

    return switching.turn_on(request.directory, request.names, request.skip)


@operation(role=access.MAINTAINER)
def unwatch(request: WatchRequest) -> Collectors:
    """Turn collectors off, or take a text off the list of windows to skip."""
    from ops.collecting import switching

    if not (request.names or request.skip):
        raise UsageError(f"Say which: {', '.join(f'--{name}' for name in collectors.SOURCES)}.")
    return switching.turn_off(request.directory, request.names, request.skip)
