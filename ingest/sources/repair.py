"""`sources fix`: scaffolds an override of a parser, and switches it on only when its tests pass."""

import json
import os
import subprocess
import sys
from importlib.resources import files
from itertools import islice
from pathlib import Path
from string import Template

from conversations import index
from conversations.lib import home
from conversations.lib.errors import ArchiveError, UsageError
from conversations.masking import masked
from conversations.models import Log
from conversations.plugins import registry
from conversations.plugins.overrides import Override
from conversations.provider import loads
from conversations.truth import disk
from conversations.truth.layout import Part
from conversations.truth.lines import Content
from conversations.truth.reader import LogReader
from ingest.sources.choices import known

SAMPLED_THREADS = 5
LEADING_RECORDS = 5  # A parser may need a thread's header to make sense of the rest.
HEALTHY_RECORDS = 40
MAX_STRING = 2000
TEST_SECONDS = 120


def scaffold(source: str) -> Path:
    """Renews the samples, and leaves alone whatever has been written already."""
    loaded = known(source)
    if source in loaded.custom:
        raise UsageError(
            f"{source} is a custom source. Run `threadark sources add {source}` again, with the right keys."
        )
    with index.reading() as has_archive:
        logs = Log.objects.filter(source=source).order_by("-is_degraded", "-modified", "name")
        troubled = list(logs.exclude(unparsed=[])[:SAMPLED_THREADS]) if has_archive else []
        healthy = list(logs.filter(unparsed=[], name__startswith="threads/")[:2]) if has_archive else []
    override = Override.of(source)
    provider = type(loaded.originals[source])
    if not troubled and not override.path.exists():
        raise ArchiveError(f"Every record of {source} in the archive is understood, so there is nothing to fix.")
    folder = override.path.parent
    for name, chosen in (("samples.json", troubled), ("healthy.json", healthy)):
        if troubled:
            disk.write_atomically(folder / name, json.dumps([_sample(log) for log in chosen], indent=1).encode())
    values = {"source": source, "module": provider.__module__, "provider": provider.__name__}
    for template in files("ingest.sources").joinpath("scaffold").iterdir():
        if not (target := folder / template.name.removesuffix(".template")).exists():
            disk.write_atomically(target, Template(template.read_text()).substitute(values).encode())
    override.save("scaffolded")
    return folder


def activate(source: str, *, pin: bool) -> None:
    loaded = known(source)
    override = Override.of(source)
    if not override.path.exists():
        raise ArchiveError(f"{source} has no override. `threadark sources fix {source}` makes one to fill in.")
    digest = override.digest()
    try:
        tests = subprocess.run(
            [sys.executable, "-B", "-m", "unittest", "test_override"],
            cwd=override.path.parent,
            env=os.environ | {"NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=TEST_SECONDS,
        )
        failure = tests.stderr[-3000:] if tests.returncode or "Ran 0 tests" in tests.stderr else None
    except subprocess.TimeoutExpired:
        failure = f"They took over {TEST_SECONDS} seconds."
    if failure is not None:
        override.save("refused: its tests failed")
        raise ArchiveError(f"The override's tests failed, so it was not switched on. Mend {override.path}.\n{failure}")
    Override(source, digest, loaded.release_of(source), pin).save("activated and pinned" if pin else "activated")


def retire(source: str) -> None:
    known(source)
    Override(source).save("retired by the user")


def retire_outdated(loaded: registry.Registry) -> None:
    """An upgrade may well have mended the parser, and may have changed what the override extends."""
    for override in map(Override.of, loaded.originals):
        if override.tested and override.is_outdated(release := loaded.release_of(override.source)):
            Override(override.source).save(f"retired by the upgrade from {override.release} to {release}")


def _sample(row: Log) -> dict[str, object]:
    with LogReader(home.truth(), row.name) as log:
        layout = log.layout()
        records = []
        for part in layout.current.values():
            leading = islice(part.places(), LEADING_RECORDS if row.unparsed else HEALTHY_RECORDS)
            unparsed = [(slot, place) for slot, place in part.places() if place.offset in row.unparsed]
            for slot, place in sorted({*leading, *unparsed}):
                if content := log.content(place):
                    records.append(_sample_record(part, slot, content, is_unparsed=place.offset in row.unparsed))
    return {"session_id": layout.header.get("session_id"), "parent": layout.parent, "records": records}


def _sample_record(part: Part, slot: int, content: Content, *, is_unparsed: bool) -> dict[str, object]:
    data = loads(content.inline)
    return {
        "part": part.name,
        "key": str(slot) if content.key is None else content.key,
        "puzzling": is_unparsed,
        "data": _harmless(data),
        "text": masked(content.inline.decode(errors="replace"), 0, MAX_STRING) if data is None else "",
    }


def _harmless(value: object, name: str = "", depth: int = 0) -> object:
    """Samples are for handing to an agent, so secrets are masked, and bulk is cut."""
    if depth > 30:
        return None
    if isinstance(value, dict):
        return {key: _harmless(item, key, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_harmless(item, name, depth + 1) for item in value]
    if not isinstance(value, str):
        return value
    # With its field's name before it, by which a secret may be known.
    prefix = f'{name}: "'
    return masked(f'{prefix}{value}"', len(prefix), len(prefix) + min(len(value), MAX_STRING))
