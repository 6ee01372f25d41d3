"""The environment that the command was started in, for the user's own programs.

Threadark sets variables for its libraries. An agent that inherited DJANGO_SETTINGS_MODULE, for one, could no longer
run the user's own Django project.
"""

import os

_remembered: dict[str, str] = {}


def remember() -> None:
    _remembered.clear()
    _remembered.update(os.environ)


def get() -> dict[str, str]:
    return dict(_remembered or os.environ)
