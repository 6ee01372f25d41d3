"""Reads the source files in a folder of a git repository, as they are on disk now."""

from dataclasses import dataclass
from pathlib import Path

from conversations import projects
from conversations.lib import git
from conversations.lib.errors import NotFoundError
from conversations.masking import masked_line
from retrieval.code.repository import Repository
from retrieval.symbols import languages, parsing
from retrieval.symbols.names import Name
from retrieval.symbols.parsing import Symbol, UnreadableError

MAX_LISTED = 8  # symbols in one message
VENDORED_FOLDERS = frozenset({"node_modules", "site-packages", "vendor", "third_party"})


@dataclass(frozen=True)
class Checkout:
    folder: Path

    @classmethod
    def at(cls, directory: str) -> "Checkout":
        """Raises an `ArchiveError` if the folder is in no repository, or the token may not see it."""
        Repository.at(directory)
        return cls(Path(projects.absolute(directory)))

    def paths(self) -> list[str]:
        """Lists the source files that git tracks or does not ignore."""
        return _source_files(git.demand(self.folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))

    def read(self, path: str) -> bytes:
        file = self.folder / path
        try:
            # A link could lead out of a token's projects.
            if file.resolve() != self.folder.resolve() / path:
                raise UnreadableError("a link")
            if not file.is_file():
                raise UnreadableError("missing")
            with file.open("rb") as stream:
                return stream.read(parsing.MAX_BYTES + 1)
        except (OSError, RuntimeError, ValueError) as error:
            raise UnreadableError("unreadable") from error

    def symbols_in(self, path: str) -> list[Symbol]:
        try:
            return parsing.symbols_in(path, self.read(path))
        except UnreadableError:
            return []

    def named(self, name: Name) -> list[Symbol]:
        """Only the files that hold the name's last word are parsed."""
        flags = ["-lzIF", "--untracked", "--no-color", "--no-full-name", "--no-recurse-submodules"]
        holding = _source_files(git.ask(self.folder, "grep", *flags, "-e", name.last))
        symbols = [symbol for path in filter(name.fits_file, holding) for symbol in self.symbols_in(path)]
        fitting = [symbol for symbol in symbols if name.fits(symbol.path, symbol.name)]
        # With its whole path, `run` means the function, though the file may have a `Job.run` as well.
        exact = [symbol for symbol in fitting if symbol.path == name.file and symbol.name == ".".join(name.parts)]
        return exact or fitting

    def unknown(self, written: str) -> NotFoundError:
        folder = masked_line(str(self.folder), 200)
        return NotFoundError(
            f"No function, class or type is named {masked_line(written, 100)!r} in {folder}. "
            "Case counts. `threadark memory symbols NAME` lists those with similar names."
        )


def listed(symbols: list[Symbol]) -> str:
    """Names symbols in a message, each in a form that picks it out."""
    shown = [masked_line(f"{symbol.path}:{symbol.name}", 200) for symbol in symbols[:MAX_LISTED]]
    if len(symbols) > MAX_LISTED:
        shown.append(f"and {len(symbols) - MAX_LISTED} more")
    return ", ".join(shown)


def _source_files(listing: str) -> list[str]:
    paths = sorted(set(listing.split("\0")))
    return [path for path in paths if languages.of(path) and VENDORED_FOLDERS.isdisjoint(path.split("/"))]
