"""The `threadark` command: finds a verb's management command and runs it."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from archive_project import handover

VERBS = {
    "find": {
        "search": "search every conversation, or list recent ones",
        "pick": "search as you type, and resume the conversation that you choose",
        "read": "read one conversation",
        "blame": "say which conversation wrote a line of code, and why",
        "projects": "list the repositories that you worked in, and join, split or rename them",
        "machines": "list the machines that threads came from, and rename them",
        "stats": "count tokens and estimate their cost",
        "eval": "score search on your own queries",
    },
    "carry on": {
        "handoff": "sum up a conversation, for another agent to carry on",
        "resume": "print the command that continues a conversation, or restore it",
        "note": "add notes, a title, tags or a star to a conversation",
        "memory": "keep and recall a project's decisions, incidents and rules",
        "work": "say what you were doing: workstreams and commitments",
        "tidy": "move old downloads that no open workstream needs to a quarantine",
        "export": "write a conversation out as Markdown, HTML, JSON or its original files",
    },
    "take in": {
        "ingest": "archive what is new on this machine, or the given paths",
        "sources": "list, choose, add and repair the sources",
        "embed": "make the vectors for search by meaning",
        "merge": "add another machine's archive or backup to this one",
        "sync": "keep one history on every machine, through an encrypted folder, bucket or SFTP server",
    },
    "keep safe": {
        "verify": "check every checksum, and with --repair mend what is damaged",
        "reindex": "rebuild the index from the truth log",
        "backup": "write a generation of the archive to a folder",
        "drill": "prove that a backup restores",
        "restore": "make an archive from a backup",
        "compact": "store idle conversations compressed, in less than half the room",
        "nightly": "back up, verify, drill and check coverage",
        "encrypt": "encrypt the archive and its backups, or undo that",
        "forget": "remove threads or a leaked secret, from backups too",
    },
    "run": {
        "serve": "keep the archive current, and serve the viewer, the API and MCP",
        "web": "open the viewer in a browser, while `serve` or the service runs",
        "mcp": "serve the archive to an agent over standard input and output",
        "hook": "add what the archive knows to an agent's context; `hook log` shows what and why",
        "status": "show what is archived and what needs attention",
        "setup": "import your history, keep it current, and connect your agents",
        "service": "run `serve` all the time, under systemd or launchd",
        "token": "let other assistants in, each with a role and projects",
        "completion": "print the script that completes verbs and flags in bash, zsh or fish",
        "upgrade": "move to the newest release",
        "uninstall": "take back what setup added, and keep the archive",
    },
}
# `--help` explains only these, so that it fits on one screen.
FIRST_VERBS = ("setup", "search", "pick", "read", "resume", "web", "status")


def usage(*, explain_all: bool = False) -> str:
    lines = ["usage: threadark VERB [ARGUMENTS]", "", "A local archive of your conversations with AI agents."]
    summaries = {verb: summary for verbs in VERBS.values() for verb, summary in verbs.items()}
    explained = VERBS if explain_all else {"start with": FIRST_VERBS}
    for group, verbs in explained.items():
        lines += ["", f"{group}:", *(f"  {verb:<12}{summaries[verb]}" for verb in verbs)]
    if not explain_all:
        lines += ["", "and to:"]
        for group, verbs in VERBS.items():
            others = " ".join(verb for verb in verbs if verb not in FIRST_VERBS)
            lines.append(f"  {group:<12}{others}")
    return "\n".join([*lines, "", "`threadark VERB --help` explains a verb. `threadark help --all` sums up each."])


def _no_such_verb(typed: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(typed.lower(), [verb for verbs in VERBS.values() for verb in verbs], n=1)
    advice = f"Did you mean `threadark {close[0]}`?" if close else "To look for a word, run `threadark search WORD`."
    return f"threadark: there is no verb {typed!r}. {advice}\n`threadark --help` lists the verbs."


def main(argv: Sequence[str] | None = None) -> int:
    verb, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if verb == "help" and arguments and not arguments[0].startswith("-"):
        verb = arguments[0]
        arguments = ["--help"]
    if verb in ("help", "--help", "-h"):
        print(usage(explain_all="--all" in arguments))
        return 0
    if verb == "--version":
        from importlib.metadata import version

        print(f"threadark {version('threadark')}")
        return 0

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # A program that calls this function gets the verb run in its own process.
    if argv is None and (code := handover.try_server(verb, arguments)) is not None:
        return code
    if argv is None and verb == "mcp" and (folder := handover.private_folder()):
        from ops.mcp import greeting

        greeting.start(arguments, folder)
    if argv is None and verb == "ingest":
        from ingest.shortcut import receipt

        if receipt.repeat_answer(arguments):
            return 0
    from conversations.lib import user_environment

    user_environment.remember()
    # Not setdefault: the shell may belong to someone's own Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = (
        "archive_project.web_settings" if verb == "serve" else "archive_project.settings"
    )
    # Search never multiplies matrices, and starting numpy's thread pool costs more than a search.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up and ingest make millions of objects and hardly a cycle; collecting by the default costs a tenth.
    gc.set_threshold(50_000, 10, 20)
    _start_django(is_server=verb == "serve")
    from django.core.management import get_commands, load_command_class

    from conversations.keys import vault

    vault.start_afresh()
    if verb not in get_commands():
        print(_no_such_verb(verb), file=sys.stderr)
        return 2
    load_command_class(get_commands()[verb], verb).run_from_argv(["threadark", verb, *arguments])
    gc.freeze()  # Spares a last collection, at exit, of all that Django has made.
    return 0


def _start_django(*, is_server: bool) -> None:
    import django
    from django.apps import apps
    from django.conf import settings

    if is_server:
        django.setup(set_prefix=False)
    else:
        # `django.setup` would also load URL routing and the logging that sends mail, which only a server uses.
        apps.populate(settings.INSTALLED_APPS)
