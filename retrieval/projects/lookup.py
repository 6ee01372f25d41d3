"""Finds the project that a page's address names."""

from conversations.lib.errors import NotFoundError
from conversations.masking import masked, masked_line
from conversations.projects import catalog
from conversations.projects.catalog import Project


def project_at(directory: str) -> Project:
    """Takes any of its directories. A link has the main one, masked."""
    known = catalog.current()
    if location := known.recorded(directory):
        return location.project
    for project in known.projects:
        if masked(project.main) == directory:
            return project
    raise NotFoundError(f"No project has the directory {masked_line(directory, 200)}.")
