"""How this Threadark was installed, from what the installer recorded beside it (PEP 610)."""

import json
import re
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.version import Version

from conversations.lib.errors import ArchiveError
from ops.upgrading import receipts
from ops.upgrading.programs import git_answer

CLONE = "clone"
SCP_ADDRESS = re.compile(r"([^/:]+):(?!//)/?(.*)")  # git@host:path, which git takes and installers do not


@dataclass(frozen=True)
class Installation:
    environment: Path
    tool: str  # uv tool or pipx, if one of them owns the environment
    installer: str  # what last installed Threadark there: uv or pip
    clone: Path | None  # if Threadark runs from a clone's own files
    remote: str
    version: Version
    commit: str | None
    extras: list[str]

    @property
    def kind(self) -> str:
        return CLONE if self.clone else self.tool

    def requirement(self, source: str) -> str:
        return f"threadark{self.extras_in_brackets} @ {source}"

    @property
    def extras_in_brackets(self) -> str:
        return f"[{','.join(self.extras)}]" if self.extras else ""


def current() -> Installation:
    distribution = metadata.distribution("threadark")
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    environment = Path(sys.prefix).resolve()
    tool = receipts.tool_of(environment)
    folder = Path(unquote(urlsplit(origin["url"]).path)) if "dir_info" in origin else None
    clone = folder if folder and origin["dir_info"].get("editable") else None
    packages = Path(str(distribution.locate_file(""))).resolve()
    is_own_environment = (environment / "pyvenv.cfg").is_file() and packages.is_relative_to(environment)
    is_from_git = origin.get("vcs_info", {}).get("vcs") == "git" or (folder and (folder / ".git").exists())
    if not (is_own_environment and is_from_git and (tool or clone)):
        raise ArchiveError(
            "This Threadark is not a git clone with a virtual environment, and uv tool or pipx did not install it "
            "from git. Upgrade it the way that you installed it, or once with `uv tool install --force git+URL`."
        )
    commit = origin.get("vcs_info", {}).get("commit_id")
    return Installation(
        environment=environment,
        tool=tool,
        installer=(distribution.read_text("INSTALLER") or "").strip(),
        clone=clone,
        remote=_remote_of(folder, is_clone=bool(clone)) if folder else origin["url"],
        version=Version(distribution.version),
        commit=git_answer(clone, "rev-parse", "HEAD") if clone else commit,
        extras=_installed_extras(distribution),
    )


def _remote_of(folder: Path, *, is_clone: bool) -> str:
    """Returns the repository that a folder was cloned from, as a URL."""
    address = git_answer(folder, "ls-remote", "--get-url")
    if not address and is_clone:
        raise ArchiveError(f"The clone in {folder} has no remote to get releases from. Add one named origin.")
    if address and "://" in address:
        return address
    if address and (parts := SCP_ADDRESS.fullmatch(address)):
        return f"ssh://{parts[1]}/{parts[2]}"
    return (folder / (address or ".")).resolve().as_uri()


def _installed_extras(distribution: metadata.Distribution) -> list[str]:
    """No installer records them in the environment, so an extra counts if all that it adds is there."""
    requirements = list(map(Requirement, distribution.requires or []))

    def is_installed(extra: str) -> bool:
        added = [each.name for each in requirements if each.marker and each.marker.evaluate({"extra": extra})]
        return all(any(metadata.distributions(name=name)) for name in added)

    return sorted(filter(is_installed, distribution.metadata.get_all("Provides-Extra") or []))
