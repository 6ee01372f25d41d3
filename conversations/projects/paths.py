"""What a path or a name means when it is taken literally: a directory with all below it, and nothing that is joined."""

import os
from collections.abc import Iterable

from django.db.models import Q

from conversations.lib.errors import UsageError
from conversations.masking import masked_line


def is_path(project: str) -> bool:
    return project.startswith(("/", "~", "./", "../")) or project in (".", "..")


def absolute(project: str) -> str:
    """Links are not followed, since transcripts name a directory as the user reached it."""
    return os.path.abspath(os.path.expanduser(project))  # noqa: PTH100, PTH111


def in_project(project: str) -> Q:
    if is_path(project):
        directory = absolute(project).rstrip("/")
        # A range, because LIKE ignores case.
        return Q(project=directory) | Q(project__gte=f"{directory}/", project__lt=f"{directory}0")
    name = project.rstrip("/")
    return Q(project__iexact=name) | Q(project__iendswith=f"/{name}") | Q(project__icontains=f"/{name}/")


def is_below(path: str, directory: str) -> bool:
    """Tells whether a path is the directory itself, or lies inside it."""
    return f"{os.path.normpath(path)}/".startswith(f"{directory.rstrip('/')}/")


def holds(project: str, path: str) -> bool:
    """Tells whether one directory is in the project, by the rule that `in_project` applies to threads."""
    if is_path(project):
        return is_below(path, absolute(project))
    return bool(path) and f"/{project.strip('/')}/".lower() in f"/{path}/".lower()


def concerns(owner: str, asked: str) -> bool:
    """Tells whether what belongs to the project `owner` is wanted in `asked`, which may lie above it or below."""
    if holds(asked, owner):
        return True
    return is_path(asked) and owner.startswith("/") and is_below(absolute(asked), owner)


def name_of(project: str) -> str:
    return masked_line(project.replace("\\", "/").rstrip("/").rpartition("/")[2], 30)


def directory_for(project: str, known: Iterable[str]) -> str:
    """The one directory that a path or a name stands for. A name that fits none is given back as it is."""
    if is_path(project):
        return absolute(project)
    fitting = sorted({path for path in known if f"/{path}".lower().endswith(f"/{project.strip('/')}".lower())})
    if len(fitting) > 1:
        listed = ", ".join(masked_line(path, 80) for path in fitting[:5])
        raise UsageError(f"Several projects are named {masked_line(project, 80)!r}: {listed}. Give the directory.")
    return fitting[0] if fitting else project
