"""The index: a projection of the truth log. It has no migrations, because a new schema is projected afresh.

Relations have no constraints in the database: projection writes rows in batches, in whatever order suits it.
Primary keys are `IntegerField`s, 64 bits all the same: only that type makes SQLite keep a table in its key's order.
"""

from conversations.models import journal as journal
from conversations.models import machines as machines
from conversations.models import notes as notes
from conversations.models import projects as projects
from conversations.models import work as work
from conversations.models.calls import Call, Outcome
from conversations.models.fields import ROW_OF
from conversations.models.logs import HAS_FAULTS, Log, Problem, Stamp
from conversations.models.memory import Memory, MemoryConflict, MemoryLink, MemoryVersion
from conversations.models.repeats import Repeat
from conversations.models.search import Passage, Word
from conversations.models.threads import ADDED_EVENT_FIELDS, CHANGES, OPENS_TURN, Event, Thread, Touch
from conversations.models.titles import Anchor, Title
from conversations.models.usage import Spend, Usage

__all__ = [
    "ADDED_EVENT_FIELDS",
    "CHANGES",
    "HAS_FAULTS",
    "OPENS_TURN",
    "ROW_OF",
    "Anchor",
    "Call",
    "Event",
    "Log",
    "Memory",
    "MemoryConflict",
    "MemoryLink",
    "MemoryVersion",
    "Outcome",
    "Passage",
    "Problem",
    "Repeat",
    "Spend",
    "Stamp",
    "Thread",
    "Title",
    "Touch",
    "Usage",
    "Word",
]
