"""Which directories are one project.

The names here take a directory literally, as a token's scope and `forget` must. Whatever shows or filters by project
asks `catalog`, which knows that a repository's worktrees and clones belong together.
"""

from conversations.projects.paths import (
    absolute,
    concerns,
    directory_for,
    holds,
    in_project,
    is_below,
    is_path,
    name_of,
)

__all__ = ["absolute", "concerns", "directory_for", "holds", "in_project", "is_below", "is_path", "name_of"]
