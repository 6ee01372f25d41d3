"""The steps of an upgrade. Once the files have changed, this process runs only code that it has already imported."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from conversations.lib.errors import ArchiveError
from conversations.plugins import overrides
from conversations.plugins.overrides import Override
from ops.setup import service
from ops.upgrading import installation as installed
from ops.upgrading import releases, staging, switching
from ops.upgrading.installation import Installation
from ops.upgrading.programs import git
from ops.upgrading.releases import Release


@dataclass(frozen=True)
class UpgradeOutcome:
    installed_by: str
    version: str  # before the upgrade
    newest: str | None  # a tag
    available: bool
    upgraded: bool = False
    retired: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def as_text(self) -> str:
        this = f"Threadark {self.version} ({self.installed_by})"
        if self.upgraded:
            first = f"Upgraded {this} to {self.newest}."
        elif self.available:
            first = f"{this} can be upgraded to {self.newest}. `threadark upgrade` does that."
        elif self.newest:
            first = f"{this} is up to date. The newest release is {self.newest}."
        else:
            first = f"{this} stays as it is, because its remote has no release tag, such as v1.2.0."
        retired = [f"Retired the parser override for {source}." for source in self.retired]
        return "\n".join([first, *retired, *self.notices])


def upgrade(*, only_check: bool, tell: Callable[[str], None]) -> UpgradeOutcome:
    installation = installed.current()
    with _one_at_a_time(installation.environment.parent):
        release = releases.newest(installation)
        outcome = UpgradeOutcome(
            installed_by=installation.kind,
            version=str(installation.version),
            newest=release.tag if release else None,
            available=bool(release and release.is_newer),
        )
        if not (release and release.is_newer):
            return outcome
        obstacle = _local_changes(installation, release)
        if only_check:
            return replace(outcome, notices=[obstacle] if obstacle else [])
        if obstacle:
            raise ArchiveError(f"{obstacle} Nothing was changed.")
        tell(f"Installing {release.tag} beside the release that is in use…")
        return _move_to(release, installation, outcome)


def _local_changes(installation: Installation, release: Release) -> str:
    clone = installation.clone
    if clone and git(clone, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no"):
        return f"The clone in {clone} has local changes. Put them aside with `git stash` first."
    if clone and not release.remote_has_installed:
        return f"The clone in {clone} has commits that its remote lacks. Merge {release.tag} yourself with git."
    return ""


def _move_to(release: Release, installation: Installation, outcome: UpgradeOutcome) -> UpgradeOutcome:
    stage = staging.Stage(installation)
    served = service.status()
    unpinned = _unpinned_overrides()

    def finish() -> UpgradeOutcome:
        try:
            with _old_release_kept(release, installation):
                switching.switch(installation, stage.environment, release)
        finally:
            stage.clear()
        for source in unpinned:
            Override(source).save(f"retired by the upgrade from {installation.version} to {release.version}")
        return replace(outcome, upgraded=True, retired=unpinned, notices=_restart(served))

    stage.clear()  # of what a killed upgrade left
    try:
        with _old_release_kept(release, installation):
            stage.install(release)
            staging.try_out(stage.environment)
            stage.fit_for_final_place()
    except BaseException:
        stage.clear()
        raise
    return switching.to_the_end(finish)


@contextmanager
def _old_release_kept(release: Release, installation: Installation) -> Iterator[None]:
    try:
        yield
    except (ArchiveError, OSError) as error:
        raise ArchiveError(
            f"{release.tag} could not be installed and started, so {installation.version} stays in use. {error}"
        ) from error


def _unpinned_overrides() -> list[str]:
    every = [Override.of(folder.name) for folder in sorted(overrides.folder().glob("*/"))]
    return [override.source for override in every if override.tested and not override.is_pinned]


def _restart(served: service.ServiceStatus) -> list[str]:
    agents = "Restart any agent that has Threadark's MCP server open."
    if served.installed and served.running:
        try:
            return [service.restart(), agents]
        except ArchiveError as error:
            return [f"The service was not restarted: {error} Run `threadark service restart`.", agents]
    return ["Restart the `threadark serve` that is running.", agents] if served.serving else [agents]


@contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    """The lock is not in the archive, since several archives may share an installation."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ArchiveError("Another upgrade is running. Try again when it has finished.") from None
        yield
    finally:
        os.close(descriptor)
