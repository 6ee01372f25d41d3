"""The suite's own copies of the harnesses. One that is already on the machine is never run."""

import os
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

DEFAULT_CACHE = Path(__file__).parents[2] / ".venv/harnesses"
CACHE = Path(os.environ.get("HARNESS_CACHE") or DEFAULT_CACHE).absolute()


@dataclass(frozen=True)
class Package:
    name: str
    version: str

    @property
    def folder(self):
        flat_name = self.name.removeprefix("@").replace("/", "-")
        return CACHE / f"{flat_name}-{self.version}"

    @property
    def programs(self):
        return self.folder / "node_modules/.bin"


# Some harnesses need a newer Node than a system has.
NODE = Package("node", "24.24.0")


def latest(package):
    version = subprocess.check_output(["npm", "view", package.name, "version"], text=True)
    return replace(package, version=version.strip())


def install(package):
    finished = package.folder / "installed"
    if finished.exists():
        return
    release = f"{package.name}@{package.version}"
    print(f"Installing {release} in {package.folder}", flush=True)
    quietly = ["--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
    subprocess.run(["npm", "install", "--prefix", package.folder, *quietly, release], check=True)
    finished.touch()
