import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from conversations.lib import git, options
from conversations.lib.command import Actions, Verb
from conversations.masking import revealing
from retrieval.memory import answer, documents, writing
from retrieval.memory.records import KINDS, RELATIONS, Record
from retrieval.memory.request import CoreRequest, CurateRequest, RecallRequest, ShowRequest, WriteRequest

CURATIONS = {
    "deprecate": "retire one that no longer applies",
    "invalidate": "retire one that was never true",
    "supersede": "retire one in favour of another",
    "promote": "make a branch's memory hold for its whole project",
    "confirm": "say that one still holds: it is active, fresh and not stale again",
}


class Command(Verb):
    help = "Keep a project's decisions, incidents, rules, entities and observations, with their evidence."

    def add_arguments(self, parser: ArgumentParser) -> None:
        action = Actions(parser, required=True).add
        add = action("add", "remember something")
        add.add_argument("kind", choices=KINDS, metavar="KIND", help=", ".join(KINDS))
        add.add_argument("title", metavar="TITLE")
        add.add_argument("--body", help="the reasons and details")
        add.add_argument("--project", help="a directory or its name (default: the thread's, or else where you are)")
        add.add_argument("--branch", help="if it holds only on this branch")
        add.add_argument("--thread", dest="thread_id", metavar="ID", help="the conversation that it came from")
        add.add_argument("--event", metavar="N", help="the event in that conversation")
        add.add_argument("--file", dest="files", action="append", metavar="PATH", help="a file that it rests on")
        edit = action("edit", "change its words", "ID")
        edit.add_argument("--if-version", required=True, metavar="N", help="the version that you read")
        edit.add_argument("--title")
        edit.add_argument("--body")
        options.add_flags(action("show", "one memory, with its evidence, links and history", "ID"), ShowRequest)
        search = action("search", "recall, in all projects unless one is named. With no query, list the latest")
        search.add_argument("query", nargs="*")
        options.add_flags(search, RecallRequest)
        core = action("core", "a summary of this project and branch, for an agent's start-up hook")
        options.add_flags(core, CoreRequest)
        for name, summary in (("link", "relate one to another"), ("unlink", "take a link away")):
            link = action(name, summary, "ID")
            link.add_argument("relation", choices=RELATIONS, metavar="RELATION", help=", ".join(RELATIONS))
            link.add_argument("target", metavar="OTHER")
        for name, summary in CURATIONS.items():
            curation = action(name, summary, "ID")
            curation.add_argument("--reason", help="why")
            if name == "supersede":
                curation.add_argument("target", metavar="NEW", help="the one that takes its place")
        action("conflicts", "the edits that were refused, or that a merge overtook")
        resolve = action("resolve", "settle a conflict", "CONFLICT").add_mutually_exclusive_group(required=True)
        resolve.add_argument("--accept", action="store_true", help="apply the edit after all")
        resolve.add_argument("--discard", action="store_true", help="keep what stands")
        export = action("export", "the audit trail: every change, as JSON lines")
        export.add_argument("--reveal", action="store_true", help="do not mask secrets")

    def handle(self, *args: Any, **flags: Any) -> None:
        flags["id"] = flags.get("subject")
        match flags["action"]:
            case "search":
                request = options.parse_flags(RecallRequest, flags | {"query": " ".join(flags["query"])})
                self.stdout.write(answer.search(request))
            case "show":
                self.stdout.write(answer.show(options.parse_flags(ShowRequest, flags)))
            case "core":
                project = flags["project"] or git.project_of(Path.cwd())
                here = {"project": project, "branch": flags["branch"] or git.branch_of(Path(project).expanduser())}
                core = options.parse_flags(CoreRequest, flags | here)
                self.answer(flags, summary := documents.core(core), answer.core(summary, core.max_chars))
            case "conflicts":
                inbox = documents.conflicts()
                self.answer(flags, inbox, "\n".join(map(answer.conflict, inbox["conflicts"])) or "No conflicts.")
            case "export":
                with revealing(flags["reveal"]):
                    trail = documents.audit_trail()
                self.answer(flags, {"entries": trail}, "\n".join(json.dumps(entry) for entry in trail))
            case _:
                record = documents.record(self._change(flags).id)
                if flags["action"] == "add" and not record["project"].startswith("/"):
                    self.tell(f"No archived project is named {record['project']!r}, so it is kept under that name.")
                self.answer(flags, record, answer.line(record))

    def _change(self, flags: dict[str, Any]) -> Record:
        if flags["action"] in ("add", "edit", "link"):
            files = [
                str(Path(file).expanduser().absolute()) if Path(file).exists() else file
                for file in flags.get("files") or ()
            ]
            return writing.write(
                options.parse_flags(WriteRequest, flags | {"files": files}), git.project_of(Path.cwd())
            )
        if flags["action"] == "resolve":
            flags["action"] = "accept" if flags["accept"] else "discard"
        return writing.curate(options.parse_flags(CurateRequest, flags))
