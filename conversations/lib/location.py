"""Where the archive is. This is asked before Django starts, so it imports next to nothing."""

import os


def archive_folder() -> str:
    return os.path.expanduser(os.environ.get("THREADARK_HOME") or "~/.threadark")  # noqa: PTH111
