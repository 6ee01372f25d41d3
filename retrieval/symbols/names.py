"""How people name a symbol: `send`, `Client.send`, `net::Client::send` or `src/net.py:Client.send`."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from conversations.lib.errors import UsageError
from retrieval.symbols import languages

SEPARATOR = re.compile(r"::|->|\.#|[#\\]")
GO_RECEIVER = re.compile(r"\(\*?(\w+)\)")


@dataclass(frozen=True)
class Name:
    parts: tuple[str, ...]
    file: str = ""  # the end of a path

    @classmethod
    def parse(cls, written: str) -> "Name":
        file, _, rest = written.strip().partition(":")
        if not (rest and languages.of(file)):
            file = ""
            rest = written.strip()
        rest = GO_RECEIVER.sub(r"\1", rest.removesuffix("()"))
        parts = tuple(filter(None, dotted(rest.lstrip(":")).split(".")))
        if not parts or not written.isprintable():
            raise UsageError("A symbol is named like send, Client.send or src/net.py:Client.send.")
        return cls(parts, file.removeprefix("./"))

    @property
    def last(self) -> str:
        return self.parts[-1]

    def fits_file(self, path: str) -> bool:
        return not self.file or f"/{path}".endswith(f"/{self.file}")

    def fits(self, path: str, qualified_name: str) -> bool:
        """A name may also be qualified by its module, which is its file, or by its package, which is its folder."""
        defined = tuple(qualified_name.split("."))
        if defined[-1] != self.last or not self.fits_file(path):
            return False
        file = PurePosixPath(path)
        in_module = (*file.parent.parts, file.stem, *defined)
        in_package = (*file.parent.parts, *defined)
        return self.parts in (in_module[-len(self.parts) :], in_package[-len(self.parts) :])


def dotted(name: str) -> str:
    return SEPARATOR.sub(".", name)
