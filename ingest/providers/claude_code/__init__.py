"""Claude Code: where its transcripts are, and whose each file is."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from conversations.provider import (
    Bundle,
    LineFile,
    Machine,
    Part,
    Provider,
    Resumable,
    Returning,
    Session,
    WholeFile,
    as_str,
    peek,
    walk,
)
from ingest.providers.claude_code.folders import project_folder
from ingest.providers.claude_code.parser import ClaudeCodeParser

SIDE_FOLDERS = ("subagents", "tool-results")
COWORK = "local-agent-mode-sessions"
# Below that, by account and organisation, each of Cowork's tasks has a Claude Code folder of its own.
COWORK_TASKS = ("*/*/local_*/.claude", "*/*/agent/local_*/.claude")


class ClaudeCode(Provider):
    name = "claude-code"
    version = 2
    parser = ClaudeCodeParser
    expected = ("projects/*/*.jsonl*", "projects/*/*.db", "projects/*/*/*.jsonl*")

    def stores(self, machine: Machine) -> list[Path]:
        cowork = [folder / COWORK for folder in machine.app_folders("Claude", "Claude-3p")]
        if machine.env.get("CLAUDE_CONFIG_DIR"):
            return [machine.folder("CLAUDE_CONFIG_DIR", ".claude"), *cowork]
        return [machine.home / ".claude", machine.home / ".config/claude", *cowork]

    def scan(self, store: Path) -> Iterator[Bundle]:
        if store.name == COWORK:
            for task in sorted(task for pattern in COWORK_TASKS for task in store.glob(pattern)):
                yield from self.scan(task)
        projects = store / "projects"
        for project in sorted(projects.iterdir()) if projects.is_dir() else ():
            yield from _bundles(store, project, walk(project))

    def claim(self, path: Path) -> Bundle | None:
        if not any("sessionId" in line and ("uuid" in line or "leafUuid" in line) for line in islice(peek(path), 50)):
            return None
        root = next((folder.parent for folder in path.parents[1:7] if folder.name == "projects"), path.parent)
        sides = [file for folder in SIDE_FOLDERS for file in walk(path.with_suffix("") / folder) if not _is_agent(file)]
        return Bundle(root, [path, *sides, path.with_suffix(".meta.json")])

    def resume(self, thread: Resumable) -> str:
        command = ["claude", "--resume", thread.session_id]
        for folder in PurePosixPath(thread.path).parents:
            if folder.name == "projects" and folder.parent.name.startswith((".claude-", ".claude_")):
                # A second profile, where Claude Code does not look unless it is told to.
                return thread.command("env", f"CLAUDE_CONFIG_DIR={folder.parent}", *command)
        return thread.command(*command)

    def restored_path(self, file: Returning) -> PurePosixPath | None:
        in_store = file.if_below("projects")
        if in_store and not file.has_moved:
            return in_store
        folder = project_folder(file.project)
        return PurePosixPath("projects", folder, *file.path.parts[2 if in_store else 0 :]) if folder else None

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        first = bundle.files[0]
        side_folder = _side_folder(first)
        if _is_agent(first):
            yield _agent_session(bundle, side_folder)
            return
        session_id = side_folder.name if side_folder else first.stem
        parts: list[Part] = []
        for file in bundle.files:
            if folder := _side_folder(file):
                parts.append(WholeFile(file.relative_to(folder).as_posix(), bundle.root, file))
            elif file == first:
                parts.append(LineFile("transcript", bundle.root, file))
        yield Session(session_id, parts, shared=len(parts) == 1 and not side_folder and _has_only_summaries(first))


def _is_agent(file: Path) -> bool:
    is_named_so = file.name.startswith("agent-") and file.name.endswith((".jsonl", ".meta.json"))
    return is_named_so and "tool-results" not in file.parts


def _side_folder(file: Path) -> Path | None:
    """The folder, named after a session, below which a file lies."""
    return next((folder.parent for folder in file.parents[:8] if folder.name in SIDE_FOLDERS), None)


def _bundles(store: Path, project: Path, files: Iterator[Path]) -> Iterator[Bundle]:
    groups: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        if _is_agent(file):
            groups[str(file).removesuffix(".jsonl").removesuffix(".meta.json")].append(file)
        elif file.name.endswith(".jsonl") and file.parent == project:
            groups[file.stem].insert(0, file)
        elif folder := _side_folder(file):
            groups[folder.name].append(file)
        elif file.is_dir():
            groups[str(file)].append(file)
    return (Bundle(store, files) for files in groups.values())


def _agent_session(bundle: Bundle, side_folder: Path | None) -> Session:
    first = bundle.files[0]
    name = first.name.removesuffix(".jsonl").removesuffix(".meta.json")
    parts = [
        LineFile("transcript", bundle.root, file) if file.suffix == ".jsonl" else WholeFile("meta", bundle.root, file)
        for file in bundle.files
    ]
    # Inside a sub-agent's file, `sessionId` is its parent's.
    parent = (
        side_folder.name if side_folder else next(filter(None, (as_str(r.get("sessionId")) for r in peek(first))), None)
    )
    if parent is None:
        return Session(name, parts, shared=True)
    return Session(name, parts, parent=parent, scoped=True)


def _has_only_summaries(transcript: Path) -> bool:
    found = False
    for line in peek(transcript):
        if line.get("type") != "summary":
            return False
        found = True
    return found
