"""What uv tool and pipx note in an environment. Left as it was, their own commands would bring the old release back."""

import json
from pathlib import Path

import tomlkit

from conversations.truth import disk

UV_TOOL = "uv tool"
PIPX = "pipx"
RECEIPTS = {UV_TOOL: "uv-receipt.toml", PIPX: "pipx_metadata.json"}
UV_SOURCES = ("git", "directory", "path", "url")


def tool_of(environment: Path) -> str:
    return next((tool for tool, name in RECEIPTS.items() if (environment / name).is_file()), "")


def note_in_uv(environment: Path, remote: str, tag: str) -> None:
    path = environment / RECEIPTS[UV_TOOL]
    receipt = tomlkit.parse(path.read_text("utf-8")).unwrap()
    # The tool comes first, and then what was added with --with.
    own, *others = receipt["tool"]["requirements"]
    kept = {name: value for name, value in own.items() if name not in UV_SOURCES}
    receipt["tool"]["requirements"] = [kept | {"git": f"{remote}?rev={tag}"}, *others]
    disk.write_atomically(path, tomlkit.dumps(receipt).encode())


def note_in_pipx(environment: Path, requirement: str, version: str) -> None:
    path = environment / RECEIPTS[PIPX]
    receipt = json.loads(path.read_bytes())
    receipt["main_package"] |= {"package_or_url": requirement, "package_version": version}
    disk.write_atomically(path, json.dumps(receipt, indent=4).encode())
