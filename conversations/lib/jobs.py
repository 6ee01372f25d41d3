"""What the server's background jobs are doing, in files that any process can read."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from conversations.keys import private_files
from conversations.lib import home, state_files
from conversations.lib.errors import ArchiveError
from conversations.truth.writer import now

SECONDS_BETWEEN_SAVES = 0.3


@dataclass
class Job:
    name: str
    is_running: bool = False
    done: int = 0
    total: int = 0
    at: str = ""  # when it last started or ended
    error: str = ""

    def __post_init__(self) -> None:
        self._saved = 0.0

    def advance(self, done: int, total: int) -> None:
        self.done = done
        self.total = total
        if time.monotonic() - self._saved > SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        self._saved = time.monotonic()
        draft = _path(self.name).with_suffix(".new")
        with suppress(OSError):  # On a full disk, the job itself will say so.
            draft.write_bytes(private_files.stored(draft, json.dumps(asdict(self)).encode()))
            draft.replace(_path(self.name))


def _path(name: str) -> Path:
    return home.state() / f"job-{name}.json"


def get(name: str) -> Job:
    """A damaged file reads as a job that failed, which is how the damage comes to be shown."""
    path = _path(name)
    remedy = f"It only says what a background job was doing. Run {state_files.removal(path)}."
    try:
        return state_files.read(path, Job, remedy=remedy) or Job(name)
    except state_files.DamagedFileError as error:
        return Job(name, error=str(error))


def forget(name: str) -> None:
    _path(name).unlink(missing_ok=True)


@contextmanager
def running(name: str) -> Iterator[Job]:
    """A failure is recorded for the health page, and not raised: the next sweep tries again."""
    job = Job(name, is_running=True, at=now())
    job.save()
    try:
        yield job
    except ArchiveError as error:
        job.error = str(error)
    except Exception as error:
        job.error = f"The {name} job failed with {error!r}. Run `threadark {name}` to see more."
        raise
    finally:
        job.is_running = False
        job.at = now()
        job.save()
