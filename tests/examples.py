"""How many examples the property tests try that run many commands for each."""

import os

from hypothesis import settings


def examples(usually):
    """`make properties` asks for more."""
    return settings(max_examples=int(os.environ.get("EXAMPLES", usually)))
