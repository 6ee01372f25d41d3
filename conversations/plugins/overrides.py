"""A local override of a source's parser, and whether it is switched on. Each step is logged."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from conversations.lib import home
from conversations.provider import as_dict, as_str, loads
from conversations.truth import disk
from conversations.truth.writer import now


def folder() -> Path:
    return home.folder() / "plugins" / "fixes"


@dataclass
class Override:
    source: str
    tested: str = ""  # a hash of the override whose tests passed; empty if it is off
    release: str = ""  # of Threadark and of the parser that it overrides, at that time
    is_pinned: bool = False

    @classmethod
    def of(cls, source: str) -> "Override":
        path = folder() / source / "state.json"
        state = as_dict(loads(path.read_bytes())) if path.is_file() else {}
        return cls(source, as_str(state.get("tested")), as_str(state.get("release")), bool(state.get("is_pinned")))

    @property
    def path(self) -> Path:
        return folder() / self.source / "override.py"

    def digest(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()

    def is_outdated(self, release: str) -> bool:
        return bool(self.tested) and not self.is_pinned and self.release != release

    def save(self, step: str) -> None:
        disk.write_atomically(folder() / self.source / "state.json", json.dumps(asdict(self)).encode())
        with disk.writing(folder()), (folder() / "log.jsonl").open("a") as log:
            log.write(json.dumps({"at": now(), "source": self.source, "step": step}) + "\n")
