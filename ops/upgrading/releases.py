"""Finds the newest release, and how it stands to what is installed."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from conversations.lib.errors import ArchiveError
from conversations.masking import masked
from ops.upgrading.installation import Installation
from ops.upgrading.programs import ProgramError, git, git_answer

RELEASE_TAG = re.compile(r"v?[0-9]+(\.[0-9]+)+")  # so not v2.0.0rc1


@dataclass(frozen=True)
class Release:
    tag: str
    commit: str
    is_newer: bool
    follows_installed: bool  # The installed commit is among its ancestors.
    remote_has_installed: bool

    @property
    def version(self) -> Version:
        return Version(self.tag)


def newest(installation: Installation) -> Release | None:
    """Works in a scratch copy of the history, so that asking changes nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        history = Path(scratch)
        try:
            git(history, "clone", "--quiet", "--bare", "--filter=blob:none", "--", installation.remote, ".")
        except ProgramError as error:
            raise ArchiveError(f"Cannot read {masked(installation.remote)}. Nothing was changed. {error}") from error
        tags = list(filter(RELEASE_TAG.fullmatch, git(history, "tag").split()))
        if not tags:
            return None
        tag = max(tags, key=Version)
        commit = git(history, "rev-parse", f"refs/tags/{tag}^{{commit}}")
        installed = installation.commit or ""
        is_known = installed in git(history, "rev-list", "--all").split()
        follows = is_known and _is_ancestor(history, installed, commit)
        # A clone may have gone on past the release, with commits that only it has.
        is_included = _is_ancestor(installation.clone or history, commit, installed) if installed else False
    is_later = Version(tag) > installation.version or (follows and Version(tag) == installation.version)
    return Release(tag, commit, is_later and not is_included, follows, is_known)


def _is_ancestor(repository: Path, earlier: str, later: str) -> bool:
    return git_answer(repository, "merge-base", "--is-ancestor", earlier, later) is not None
