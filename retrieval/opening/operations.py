import os
from dataclasses import dataclass, replace
from pathlib import Path

from conversations import access
from conversations.lib import desktop
from conversations.lib.answers import Answer
from conversations.lib.command import counted
from conversations.lib.errors import ArchiveError
from conversations.lib.operations import operation
from conversations.lib.options import option
from conversations.masking import masked
from retrieval.opening import safety
from retrieval.work import describing, streams
from retrieval.work.operations import StreamRequest


@dataclass(frozen=True, kw_only=True)
class OpenRequest(StreamRequest):
    yes: bool = option(False, bool, "open them without asking")


@dataclass(frozen=True)
class Openable:
    kind: str  # file or link
    target: str
    refusal: str | None
    opened: bool = False

    def as_line(self) -> str:
        target = " ".join(self.target.splitlines())
        return f"  {target} ({self.refusal})" if self.refusal else f"  {target}"


@dataclass(frozen=True)
class Opening(Answer):
    id: str
    title: str
    items: list[Openable]

    @property
    def waiting(self) -> list[Openable]:
        return [item for item in self.items if not (item.refusal or item.opened)]

    def listing(self) -> str:
        groups = {
            "Opened:": [item for item in self.items if item.opened],
            "To open:": self.waiting,
            "Left closed:": [item for item in self.items if item.refusal],
        }
        lines = [f"{self.id} {self.title}"]
        for heading, items in groups.items():
            lines += [heading, *(item.as_line() for item in items)] if items else []
        return "\n".join(lines if self.items else [*lines, "It has no files or links."])

    def as_text(self) -> str:
        if not self.waiting:
            return self.listing()
        return f"{self.listing()}\nNothing was opened. --yes opens {counted(len(self.waiting), 'item')}."


@operation(
    role=access.WRITER,
    tool="work_open",
    tool_help="List a workstream's documents and links. Once the user has agreed, yes opens them on their desktop.",
    is_local=True,
)
def open_stream(request: OpenRequest) -> Opening:
    """List a stream's key files and links, and open them after asking."""
    with streams.reading() as work:
        stream = work.get(request.stream)
        card = describing.card(work, stream)
        checkouts = [path for path in work.directories[stream.project] if not work.catalog.folder_of(path)]
    files = [_file(name, [*checkouts, stream.project]) for name in card.files]
    links = [Openable("link", url, safety.refusal_of_link(url)) for url in card.links]
    listed = Opening(card.id, card.title, [*files, *links])
    return opened(listed) if request.yes else listed


def opened(listed: Opening) -> Opening:
    """Opens exactly what was listed."""
    if listed.waiting:
        desktop.opener()  # Having none is one failure, and not each item's.
    return replace(listed, items=[item if item.refusal else _open(item) for item in listed.items])


def _file(name: str, checkouts: list[str]) -> Openable:
    """A stream names a file within its project, which may have several checkouts. The latest comes first."""
    places = [Path(checkout, name) for checkout in checkouts]
    existing = next((place for place in places if place.is_absolute() and os.path.exists(place)), None)  # noqa: PTH110
    if existing is None:
        return Openable("file", masked(str(places[0])), "it does not exist")
    path = existing.resolve()
    shown = masked(str(path).encode(errors="replace").decode())
    return Openable("file", shown, safety.refusal_of_file(path) if shown == str(path) else "its name cannot be shown")


def _open(item: Openable) -> Openable:
    # A file may have changed while the user was being asked.
    if item.kind == "file" and (refusal := safety.refusal_of_file(Path(item.target))):
        return replace(item, refusal=refusal)
    try:
        desktop.open_in_application(item.target)
    except ArchiveError:
        return replace(item, refusal="no application would open it")
    return replace(item, opened=True)
