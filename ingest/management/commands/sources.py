from argparse import ArgumentParser
from typing import Any

from conversations.lib import config
from conversations.lib.command import Actions, Verb, counted
from conversations.masking import printable
from ingest import pipeline
from ingest.providers.custom import USUAL_KEYS
from ingest.sources import choices, coverage, repair

OTHER_NAMES = {"time": ["--timestamp-key"], "directory": ["--cwd-key"]}
MAX_LISTED = 5


class Command(Verb):
    help = "List the sources, choose which are let in, add your own, and repair one whose format has changed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        action = Actions(parser).add
        action("list", "what is found, archived and pending (the default)")
        action("coverage", "reconcile each store with the archive")
        action("enable", "let a source in again", "NAME")
        action("disable", "keep a source out; what is archived stays", "NAME")
        action("exclude", "keep a project out, with all below it; what is archived stays", "DIR")
        action("include", "undo an exclude", "DIR")
        action("remove", "stop reading a custom source; what is archived stays", "NAME")
        add = action("add", "make a JSONL log a source. Keys are dotted, such as message.content", "NAME")
        add.add_argument("--path", required=True, metavar="GLOB", help="its files; ** goes into folders")
        for field, usual in USUAL_KEYS.items():
            flags = [f"--{field}-key", *OTHER_NAMES.get(field, [])]
            add.add_argument(*flags, default="", metavar="KEY", help=f"default: {' or '.join(usual)}")
        add.add_argument("--resume-template", default="", metavar="COMMAND", help="with {session_id}, {cwd} and {path}")
        fix = action("fix", "scaffold an override of a source's parser, to hand to an agent", "NAME")
        fix.add_argument("--activate", action="store_true", help="run its tests, and switch it on if they pass")
        fix.add_argument("--pin", action="store_true", help="activate it, and keep it through upgrades")
        fix.add_argument("--retire", action="store_true", help="switch it off")

    def handle(self, *args: Any, **flags: Any) -> None:
        if flags["action"] in (None, "list", "coverage"):
            self._survey(in_detail=flags["action"] == "coverage", as_json=flags["json"])
        elif flags["json"]:
            self.print_json({"done": self._change(flags["action"], flags["subject"], flags)})
        else:
            self.stdout.write(printable(self._change(flags["action"], flags["subject"], flags)))

    def _change(self, action: str, subject: str, flags: dict[str, Any]) -> str:
        if action in ("enable", "disable"):
            choices.set_enabled(subject, enabled=action == "enable")
            return f"{subject} is {action}d."
        if action in ("exclude", "include"):
            choices.set_excluded(subject, excluded=action == "exclude")
            return f"{subject} is {action}d from now on. What is archived already stays."
        if action == "remove":
            choices.remove(subject)
            return f"{subject} will not be read any more. Its threads stay."
        if action == "add":
            keys = {field: flags[f"{field}_key"] for field in USUAL_KEYS}
            choices.add(subject, flags["path"], keys, flags["resume_template"])
            return f"{subject} is a source. `threadark ingest` takes it in."
        if flags["retire"]:
            repair.retire(subject)
        elif flags["activate"] or flags["pin"]:
            repair.activate(subject, pin=flags["pin"])
        else:
            return f"Hand {repair.scaffold(subject)}/INSTRUCTIONS.md to an agent, or follow it yourself."
        with self.progress("Parsing again") as progress:
            pipeline.ingest(source=subject, progress=progress, on_wait=self.say_waiting, capture=False)
        return f"The override is {'off' if flags['retire'] else 'on'}, and {subject} has been parsed again."

    def _survey(self, *, in_detail: bool, as_json: bool) -> None:
        rows = coverage.survey(in_detail=in_detail)
        excluded = config.strings("sources", "exclude")
        if as_json:
            sources = [vars(row) | (vars(details) if in_detail else {}) for row, details in rows]
            self.print_json({"sources": sources, "excluded": excluded})
            return
        lines = [f"{'source':<16}{'files':>8}{'pending':>9}{'threads':>9}  stores"]
        absent = []
        for row, details in rows:
            if not row.is_present:
                absent.append(row.name)
                continue
            marks = []
            if not row.enabled:
                marks.append("(disabled)")
            if row.fixed:
                marks.append("(overridden)")
            where = " ".join(row.stores + marks)
            lines.append(f"{row.name:<16}{row.found:>8,}{row.pending:>9,}{row.threads:>9,}  {where}".rstrip())
            lines += [f"  {note}" for note in (*row.problems, *row.caveats, *_detail_lines(details))]
        if absent:
            lines.append(f"Nothing found of: {', '.join(absent)}.")
        lines += [f"Excluded: {folder}" for folder in excluded]
        self.stdout.write(printable("\n".join(lines)))


def _detail_lines(details: coverage.CoverageDetails) -> list[str]:
    lines = [f"{counted(details.only_in_archive, 'thread')} now only in the archive"] if details.only_in_archive else []
    unknown = [f"{kind} ×{count:,}" for kind, count in details.unknown_records.items()]
    lists = {
        "unknown records": unknown,
        "unrecognised files": details.unrecognised_files,
        "no events in": details.without_events,
    }
    for heading, items in lists.items():
        if items:
            rest = f", and {len(items) - MAX_LISTED:,} more" if len(items) > MAX_LISTED else ""
            lines.append(f"{heading}: {', '.join(items[:MAX_LISTED])}{rest}")
    return lines
