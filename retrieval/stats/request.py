from dataclasses import dataclass

from conversations.lib.options import option

DIMENSIONS = ("day", "model", "project", "source")


@dataclass(frozen=True)
class StatsRequest:
    by: str = option("day", str, "what each row stands for", choices=DIMENSIONS)
    since: str = option("", str, "an ISO date or time, 2h, 7d, 2w, today or yesterday")
    until: str = option("", str, "like since; a day is included whole")
    source: tuple[str, ...] = option((), str, "comma list, such as claude-code,codex", is_list=True)
    project: str = option("", str, "a project, by its name or a directory. Its worktrees and clones count too")
    model: str = option("", str, "a model's name, or part of it")
