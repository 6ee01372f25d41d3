from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import Any

from conversations import projects
from conversations.lib import git, options
from conversations.lib.command import Actions, Verb
from conversations.lib.errors import UsageError
from conversations.plugins import collectors
from retrieval.export import originals
from retrieval.handoff.answer import DEFAULT_CHARACTERS
from retrieval.work import answer, changes, commitments, documents, finding, grouping
from retrieval.work.answer import WorkRequest
from retrieval.work.documents import View

STATES = {"done": commitments.DONE, "drop": commitments.DROPPED, "reopen": commitments.OPEN}
COLLECTORS = {
    "git": "your commits in DIR",
    "files": "the paths and times of the files that change in DIR",
    "browser": "addresses and titles from Chromium's and Firefox's history",
    "plans": "agents' plan and task files",
}


class Command(Verb):
    help = "Say where work stands: with no action, the latest workstream of the project that you are in, or of any."

    def add_arguments(self, parser: ArgumentParser) -> None:
        options.add_flags(parser, WorkRequest)
        actions = Actions(parser)

        def action(name: str, summary: str, subject: str | None = "ID", *, project: bool = False) -> ArgumentParser:
            added = actions.add(name, summary, subject)
            if project:
                added.add_argument("--project", default=SUPPRESS, metavar="DIR", help="a directory or its name")
            return added

        action("list", "every workstream", None, project=True).add_argument("--state", choices=grouping.STATES)
        action("show", "a stream's timeline")
        action("search", "find streams by their words", None, project=True).add_argument("query", nargs="+")
        action("why", "explain where a file or a URL belongs", "FILE_OR_URL", project=True)
        action("handoff", "a packet for another agent").add_argument(
            "--max-chars", default=DEFAULT_CHARACTERS, metavar="N"
        )
        action("rename", "give a stream a title").add_argument("title", metavar="TITLE")
        split = action("split", "move an episode, and those after it, to a new stream")
        split.add_argument("episode", type=int, metavar="EPISODE", help="its number in `work show`")
        split.add_argument("--only", action="store_true", help="leave the later ones")
        action("merge", "move another stream's episodes into this one").add_argument("other", metavar="OTHER")
        action("archive", "put a stream away, so that nothing more joins it")
        action("unarchive", "make it active again")
        action("export", "a stream as JSON, without its transcripts").add_argument("--to", type=Path, metavar="FILE")
        action("import", "take in an exported stream", "FILE", project=True)
        action("checkpoint", "note where you are, and what you need to do", "TEXT", project=True)
        listed = action("commitments", "what is still to do", None, project=True)
        listed.add_argument("--all", action="store_true", help="also those that are done or dropped")
        for name, state in STATES.items():
            action(name, f"mark a commitment {state}", "COMMITMENT")
        for name, summary in (("watch", "turn collectors on, or list them"), ("unwatch", "turn collectors off")):
            watch = action(name, summary, None)
            watch.add_argument("directory", nargs="?", metavar="DIR")
            for flag, what in COLLECTORS.items():
                watch.add_argument(f"--{flag}", action="store_true", help=what)

    def handle(self, *args: Any, **flags: Any) -> None:
        action = flags["action"]
        project = options.parse_flags(WorkRequest, flags).project
        if action in ("watch", "unwatch"):
            return self._watch(flags)
        if action == "commitments":
            found = documents.listed_commitments(project, every=flags["all"])
            return self.answer(
                flags, found, "\n".join(map(answer.commitment, found["commitments"])) or "No commitments."
            )
        if action in ("checkpoint", "import"):
            return self._take_in(flags, project)
        with documents.viewing() as view:
            if action is None:
                here = git.project_of(Path.cwd())
                flags["project"] = project or (here if view.projects(here) else "")
                return self.stdout.write(answer.resume(options.parse_flags(WorkRequest, flags)))
            if action in STATES:
                own = changes.set_state(flags["subject"], STATES[action], has_index=view.has_index)
                changed = documents.commitment(own)
                return self.answer(flags, changed, answer.commitment(changed))
            if action in ("list", "search", "why"):
                return self._find(view, flags, project)
            return self._one_stream(view, flags)

    def _find(self, view: View, flags: dict[str, Any], project: str) -> None:
        if flags["action"] == "why":
            found = finding.explain(view, flags["subject"], project)
            return self.answer(flags, {"workstreams": found}, answer.explanation(found))
        if flags["action"] == "search":
            found = finding.search(view, " ".join(flags["query"]), project)
        else:
            found = [own for own in view.summaries(view.streams(project)) if flags["state"] in (None, own["state"])]
        return self.answer(flags, {"workstreams": found}, answer.listing(found))

    def _one_stream(self, view: View, flags: dict[str, Any]) -> None:
        stream = view.get(flags["subject"])
        match flags["action"]:
            case "show":
                return self.answer(flags, shown := view.timeline(stream), answer.timeline(shown))
            case "handoff":
                text = answer.packet(view, stream, options.parse_flags(WorkRequest, flags).max_chars)
                return self.answer(flags, {"workstream": view.card(stream), "text": text}, text)
            case "export":
                from retrieval.work import exchange  # pydantic is slow to load.

                if flags["to"] is None:
                    return self.stdout.write(exchange.exported(view, stream))
                path = originals.write_new(flags["to"].expanduser(), [exchange.exported(view, stream).encode()])
                return self.answer(flags, {"files": [str(path)]}, str(path))
            case "split":
                return self._report(flags, changes.split(stream, flags["episode"], only=flags["only"]))
            case "rename":
                changes.rename(stream, flags["title"])
            case "merge":
                changes.merge(stream, view.get(flags["other"]))
            case _:
                changes.archive(stream, archived=flags["action"] == "archive")
        return self._report(flags, stream.id)

    def _report(self, flags: dict[str, Any], name: str) -> None:
        with documents.viewing() as view:
            (summary,) = view.summaries([view.get(name)])
        self.answer(flags, summary, answer.summary(summary))

    def _take_in(self, flags: dict[str, Any], project: str) -> None:
        with documents.viewing() as view:
            directory = projects.directory_for(project, view.projects()) if project else ""
        if flags["action"] == "import":
            from retrieval.work import exchange

            with Path(flags["subject"]).expanduser().open("rb") as file:
                return self._report(flags, exchange.adopt(file.read(exchange.MAX_BYTES + 1), directory))
        entry = changes.checkpoint(flags["subject"], directory or git.project_of(Path.cwd()))
        found = [documents.commitment(own) for own in commitments.in_checkpoint(entry)]
        lines = [f"Noted in {entry.body['project']}, as {entry.id[:8]}.", *map(answer.commitment, found)]
        return self.answer(flags, {"id": entry.id[:8], "commitments": found}, "\n".join(lines))

    def _watch(self, flags: dict[str, Any]) -> None:
        is_on = flags["action"] == "watch"
        names = [name for name in COLLECTORS if flags[name]]
        if not (is_on or names):
            raise UsageError(f"Say which: --{', --'.join(COLLECTORS)}.")
        collectors.switch(flags["directory"], names, on=is_on)
        watched = vars(collectors.enabled_collectors())
        lines = [
            f"{name}: {', '.join(value) if value and value is not True else 'on' if value else 'off'}"
            for name, value in watched.items()
        ]
        self.answer(flags, watched, "\n".join([*lines, *["The next ingest collects them."] * bool(is_on and names)]))
