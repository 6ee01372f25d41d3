"""Makes sqlcipher3 the process's only SQLite library.

Many Pythons ship an SQLite that is too old for the full-text schema or cannot load extensions. A second library in
the same process is no option: closing a file in one drops the locks that the other holds.
"""

import sys
from typing import Any

import sqlcipher3
from sqlcipher3 import dbapi2

# Django 6.1 asks for these through `Connection.getlimit`, which the driver lacks.
LIMITS = {"SQLITE_LIMIT_COLUMN": (2, 2000), "SQLITE_LIMIT_VARIABLE_NUMBER": (9, 32766)}


class Connection(dbapi2.Connection):  # type: ignore[misc]
    def getlimit(self, category: int) -> int:
        return dict(LIMITS.values())[category]


def install() -> None:
    """Must run before Django loads its backend."""
    modules: list[Any] = [sqlcipher3, dbapi2]
    for module in modules:
        for name, (category, _) in LIMITS.items():
            setattr(module, name, category)
    sys.modules["sqlite3"], sys.modules["sqlite3.dbapi2"] = modules
