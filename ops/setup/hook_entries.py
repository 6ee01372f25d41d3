"""Puts Threadark's hooks in a harness's settings and takes them out, never touching a hook that is the user's."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ingest import discovery
from ops.setup import files, formats, json_edits, launch
from ops.setup.setup_state import HookAddition, SetupState
from retrieval.hooks.harnesses import HARNESSES, Moment

TABLE = "hooks"
TIMEOUT_SECONDS = 10  # The hook gives up well before this by itself.
EMPTY = formats.JsonFormat.empty
HookGroup = dict[str, Any]


@dataclass(frozen=True)
class HookClient:
    name: str
    title: str
    folder: Path
    file_name: str
    timeout: int = TIMEOUT_SECONDS  # in the harness's own unit
    next_step: str = "They start with its next session."

    @property
    def file(self) -> Path:
        return self.folder / self.file_name

    def groups(self) -> dict[str, HookGroup]:
        """Returns what to add to each event's list."""
        harness = HARNESSES[self.name]
        variables = [f"{name}={value}" for name, value in launch.environment().items()]
        command = shlex.join(["/usr/bin/env", *variables, *launch.command("hook", self.name)])
        # A program that has since been removed, or put back to a release without hooks, must not block prompts.
        hooks = [{"type": "command", "command": f"{command} || true", "timeout": self.timeout}]
        return {
            event: {"matcher": harness.shell_tool, "hooks": hooks} if moment == Moment.COMMAND else {"hooks": hooks}
            for event, moment in harness.moments.items()
        }

    def snippet(self) -> str:
        return json.dumps({TABLE: {event: [group] for event, group in self.groups().items()}}, indent=2) + "\n"


def known() -> list[HookClient]:
    machine = discovery.this_machine()
    claude = machine.folder("CLAUDE_CONFIG_DIR", ".claude")
    codex = machine.folder("CODEX_HOME", ".codex")
    gemini = machine.folder("GEMINI_CLI_HOME", "") / ".gemini"
    copilot = machine.folder("COPILOT_HOME", ".copilot")
    # Codex's review is the user's guard against a program that installs hooks, so set-up does not answer it for them.
    review = "Codex runs them only once you have approved them: start it, and type /hooks."
    return [
        HookClient("claude-code", "Claude Code", claude, "settings.json"),
        HookClient("codex", "Codex", codex, "hooks.json", next_step=review),
        HookClient("gemini-cli", "Gemini CLI", gemini, "settings.json", timeout=1000 * TIMEOUT_SECONDS),
        HookClient("copilot", "Copilot CLI", copilot, "hooks/threadark.json"),
    ]


def install(client: HookClient, saved: SetupState) -> str:
    path = client.file
    before = files.read(path)
    addition = saved.hooks.get(str(path)) or HookAddition.at(path)
    by_hand = f"To give {client.title} the hooks, put this in it:\n{client.snippet()}"
    try:
        after = before or EMPTY
        for event, group in client.groups().items():
            after = _with_group(after, event, group, addition)
        if after == before:
            return f"{client.title} has the hooks already."
        files.check_writable(path)  # Before it is recorded: hooks that the user pastes are theirs.
    except ValueError as error:
        raise files.LeftAloneError(f"{path} cannot be edited as plain JSON ({error}). {by_hand}") from error
    except files.LeftAloneError as error:
        raise files.LeftAloneError(f"{error} {by_hand}") from error
    saved.hooks[str(path)] = addition
    saved.save()
    files.replace(path, before, after)
    return f"Gave {client.title} the hooks, in {path}. {client.next_step}"


def uninstall(saved: SetupState, path: Path, *, dry_run: bool) -> str:
    addition = saved.hooks[str(path)]
    before = files.read(path)
    try:
        after = _without_hooks(before or EMPTY, addition)
    except ValueError as error:
        raise files.LeftAloneError(
            f"{path} cannot be edited as plain JSON ({error}). Remove its threadark hooks by hand."
        ) from error
    if not dry_run:
        if addition.made_file and after == EMPTY:
            files.delete(path, addition.made_folders)
        elif before and after != before:
            files.replace(path, before, after)
        if addition.made_file and str(path) in saved.added:
            saved.added[str(path)].made_file = True  # The file is now for the MCP entry's removal to delete.
        del saved.hooks[str(path)]
        saved.save()
    if any(_runs_threadark(group) for groups in _events(after).values() for group in groups):
        raise files.LeftAloneError(f"A threadark hook in {path} is your own, or was changed since set-up: left alone.")
    if after == (before or EMPTY):
        return f"{path} has no threadark hooks any more."
    return f"{'Would remove' if dry_run else 'Removed'} the threadark hooks from {path}."


def _with_group(text: str, event: str, group: HookGroup, addition: HookAddition) -> str:
    """Notes in `addition` all that it adds."""
    if group in _events(text).get(event, []):
        return text
    text = _without_groups(text, event, addition)
    if any(map(_runs_threadark, _events(text).get(event, []))):
        return text  # The user has made it theirs, and a second one would say everything twice.
    if group not in addition.groups:
        addition.groups.append(group)
    if event in _events(text):
        return json_edits.append(text, [TABLE, event], group)
    table = _document(text).get(TABLE)
    if table and event in table:
        raise ValueError(f"{event} is not a list of hooks")
    addition.made_events.append(event)
    if table is None:
        addition.made_table = True
        return json_edits.insert(text, [], TABLE, {event: [group]})
    return json_edits.insert(text, [TABLE], event, [group])


def _without_hooks(text: str, addition: HookAddition) -> str:
    for event in _events(text):
        text = _without_groups(text, event, addition)
        if event in addition.made_events and not _events(text)[event]:
            text = json_edits.remove(text, [TABLE], event)
    if addition.made_table and _document(text).get(TABLE) == {}:
        text = json_edits.remove(text, [], TABLE)
    return text


def _without_groups(text: str, event: str, addition: HookAddition) -> str:
    for position, group in reversed(list(enumerate(_events(text).get(event, [])))):
        if group in addition.groups:
            text = json_edits.remove_item(text, [TABLE, event], position)
    return text


def _runs_threadark(group: object) -> bool:
    text = json.dumps(group)
    return any(f"{program} hook " in text for program in ("threadark", "threadark'", "archive_project"))


def _document(text: str) -> dict[str, Any]:
    document = formats.JsonFormat(TABLE).parse(text)
    if not (isinstance(document, dict) and isinstance(document.get(TABLE, {}), dict)):
        raise ValueError(f"{TABLE} is not a table of events")
    return document


def _events(text: str) -> dict[str, list[Any]]:
    """Leaves out any setting that a harness keeps beside its events."""
    return {event: groups for event, groups in _document(text).get(TABLE, {}).items() if isinstance(groups, list)}
