"""Reads out of the index all that bears on which directories are one project. The caller holds `index.reading`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.db.models import Count, Q

from conversations.index import census, keeping
from conversations.models import Memory
from conversations.models.projects import Clue, ProjectCorrection, Sighting
from conversations.models.work import WrittenActivity
from conversations.projects import checkouts

Clues = tuple[dict[str, list[str]], dict[str, list[str]], dict[str, list[str]]]  # remotes, addresses and commits

_stored_clues: keeping.Stored[str, Clues] = keeping.Stored("clues", Clues)


@dataclass
class Evidence:
    threads: dict[str, int] = field(default_factory=dict)  # how many each recorded directory has
    on_a_branch: set[str] = field(default_factory=set)  # the directories in which a thread was
    sightings: list[Sighting] = field(default_factory=list)
    # These three hold the directories in which each was seen.
    remotes: dict[str, list[str]] = field(default_factory=dict)
    commits: dict[str, list[str]] = field(default_factory=dict)
    addresses: dict[str, list[str]] = field(default_factory=dict)
    corrections: list[ProjectCorrection] = field(default_factory=list)


def gather() -> Evidence:
    found = Evidence(threads=dict.fromkeys(written_directories(), 0))
    tallies = census.by(lambda kind: (kind.directory, kind.is_on_a_branch), with_empty=True)
    for (directory, is_on_a_branch), tally in tallies.items():
        if not directory:
            continue
        found.threads[directory] = found.threads.get(directory, 0) + tally.threads
        if is_on_a_branch:
            found.on_a_branch.add(directory)
    found.sightings = [sighting for sighting in Sighting.objects.order_by("pk") if sighting.project in found.threads]
    found.sightings += _not_yet_recorded(found)
    found.remotes, found.addresses, found.commits = _clues()
    found.corrections = list(ProjectCorrection.objects.order_by("number"))
    return found


def _clues() -> Clues:
    # Clues are only ever added, so nothing but the last one's key bears on them.
    last = Clue.objects.order_by("pk").values_list("pk").last()
    return _stored_clues.one("all", last, _read_clues)


def _read_clues() -> Clues:
    commits = Clue.objects.filter(kind=Clue.Kind.COMMIT).values("value")
    shared = commits.annotate(directories=Count("project")).filter(directories__gt=1).values("value")
    return (
        _directories_by_value(Q(kind=Clue.Kind.REMOTE)),
        _directories_by_value(Q(kind=Clue.Kind.ADDRESS)),
        _directories_by_value(Q(kind=Clue.Kind.COMMIT, value__in=shared)),
    )


def written_directories() -> set[str]:
    """Returns the directories that have memory or checkpoints. They need not have threads."""
    with_memory = Memory.objects.order_by().values_list("project", flat=True)
    with_checkpoints = WrittenActivity.objects.order_by().values_list("project", flat=True)
    return {directory for directory in with_memory.union(with_checkpoints).order_by() if directory.startswith("/")}


def _not_yet_recorded(found: Evidence) -> Iterator[Sighting]:
    """Looks at the directories that have only memory or checkpoints, if no ingest has done so yet."""
    sighted = {sighting.project for sighting in found.sightings}
    for directory, threads in sorted(found.threads.items()):
        if not threads and directory not in sighted and (checkout := checkouts.around(directory)):
            yield Sighting(project=directory, **checkout.description())


def _directories_by_value(condition: Q) -> dict[str, list[str]]:
    found = defaultdict(list)
    for value, directory in Clue.objects.filter(condition).order_by("value", "project").values_list("value", "project"):
        found[value].append(directory)
    return dict(found)
