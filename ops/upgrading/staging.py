"""Installs a release into a copy of the environment, and tries it there. The one in use is not touched.

A staged path is its final path with one more folder in it. So taking that folder's name out of the few files that
hold a path makes the copy fit for its final place.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from conversations.lib import user_environment
from conversations.truth import disk
from ops.upgrading import receipts
from ops.upgrading.installation import Installation
from ops.upgrading.programs import ProgramError, git, run
from ops.upgrading.releases import Release

STAGE = ".threadark-upgrade"
FILES_WITH_PATHS = ("bin/*", "lib/*/site-packages/*.pth", "lib/*/site-packages/threadark-*/direct_url.json")
TRIAL_SECONDS = 120
TRIAL_VERBS = (["ingest"], ["search", "walrus"], ["serve", "--help"], ["mcp"])
TRIAL_PROMPT = {"type": "user", "uuid": "u1", "sessionId": "s1", "cwd": "/trial", "message": {"content": "walrus"}}


class Stage:
    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        final = installation.environment
        # uv and pipx take every folder beside a tool's for another tool.
        above = final.parent.parent if installation.tool else final.parent
        self.environment = above / STAGE / final.relative_to(above)
        self.folders = [folder / STAGE for folder in (above, installation.clone) if folder]

    def clear(self) -> None:
        for folder in self.folders:
            shutil.rmtree(folder, ignore_errors=True)

    def install(self, release: Release) -> None:
        installation = self.installation
        if clone := installation.clone:
            wanted = self._check_out(clone, release)
        else:
            wanted = [installation.requirement(f"git+{installation.remote}@{release.tag}")]
        # Links take no room, and are safe: installers replace files, and never write into them.
        shutil.copytree(installation.environment, self.environment, symlinks=True, copy_function=os.link)
        self._install(wanted)
        if installation.kind == receipts.UV_TOOL:
            receipts.note_in_uv(self.environment, installation.remote, release.tag)
        elif installation.kind == receipts.PIPX:
            receipts.note_in_pipx(self.environment, wanted[0], str(release.version))

    def fit_for_final_place(self) -> None:
        folder = f"/{STAGE}".encode()
        for path in (path for pattern in FILES_WITH_PATHS for path in self.environment.glob(pattern)):
            if path.is_file() and not path.is_symlink() and folder in (content := path.read_bytes()):
                mode = path.stat().st_mode
                disk.write_atomically(path, content.replace(folder, b""))
                path.chmod(mode)

    def _check_out(self, clone: Path, release: Release) -> list[str]:
        """Returns the installer's arguments, which hold to the lock file as the Makefile does."""
        source = clone / STAGE
        git(clone, "fetch", "--quiet")  # Or the branch would seem to be ahead of its remote afterwards.
        # That brings only the tags on the branches that the clone follows.
        git(clone, "fetch", "--quiet", "--no-tags", "--", self.installation.remote, f"refs/tags/{release.tag}")
        git(clone, "clone", "--quiet", "--shared", "--no-checkout", ".", source)
        git(source, "checkout", "--quiet", "--detach", release.commit)
        locked = ["--constraint", "requirements.lock"] if (source / "requirements.lock").is_file() else []
        return [*locked, "--editable", f".{self.installation.extras_in_brackets}"]

    def _install(self, wanted: list[str]) -> None:
        python = self.environment / "bin/python"
        folder = self.folders[-1]
        places = [str(self.installation.environment / "bin"), user_environment.get().get("PATH", "")]
        uv = shutil.which("uv", path=os.pathsep.join(places))
        # The old one goes first, or pip would keep it if the two have the same version number.
        if uv and self.installation.installer == "uv":
            run(uv, "pip", "uninstall", "--python", python, "threadark", cwd=folder)
            run(uv, "pip", "install", "--python", python, "--compile-bytecode", *wanted, cwd=folder)
        elif self.installation.installer == "uv" and not any(self.environment.glob("lib/*/site-packages/pip")):
            raise ProgramError("uv installed this Threadark, and is not on your PATH. Put it there, and upgrade again.")
        else:
            run(python, "-P", "-m", "pip", "uninstall", "--yes", "threadark", cwd=folder)
            run(python, "-P", "-m", "pip", "install", *wanted, cwd=folder)


def try_out(environment: Path) -> None:
    """Runs an environment's Threadark on an invented history. On the user's archive it would change the index."""
    with tempfile.TemporaryDirectory() as scratch:
        transcript = Path(scratch, ".claude/projects/-trial/s1.jsonl")
        transcript.parent.mkdir(parents=True)
        transcript.write_text(f"{json.dumps(TRIAL_PROMPT)}\n")
        needed = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        variables = needed | {"HOME": scratch, "THREADARK_SEMANTIC": "off"}
        for verb in TRIAL_VERBS:
            run(environment / "bin/threadark", *verb, cwd=Path(scratch), env=variables, seconds=TRIAL_SECONDS)
