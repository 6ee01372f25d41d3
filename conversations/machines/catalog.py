"""The machines of the threads that the caller may see.

A machine is known by its archive's writer id, and shown by a name. Writers that share a name are one machine, as
when an archive is restored on the same host.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db import connection
from django.db.models import Count, Q

from conversations import index
from conversations.index import census, keeping
from conversations.lib.errors import UsageError
from conversations.masking import masked_line
from conversations.models import Thread
from conversations.models.machines import ClaimedLog, MachineName

MAX_NAME = 64  # as long as a host's may be


@dataclass(frozen=True)
class Catalog:
    names: dict[str, str]  # by writer id
    combinations: list[str]  # every value of `Thread.machines`
    claimants: list[str]  # every value of `ClaimedLog.machine`

    @property
    def distinct_names(self) -> list[str]:
        return sorted(set(self.names.values()), key=str.casefold)

    def writers_named(self, asked: str) -> set[str]:
        writers = {writer for writer, name in self.names.items() if name.casefold() == asked.strip().casefold()}
        if not writers:
            known = ", ".join(self.distinct_names) or "none yet"
            raise UsageError(f"No machine is named {masked_line(asked, MAX_NAME)!r}. The machines are: {known}.")
        return writers

    def thread_filter(self, asked: str) -> Q:
        """Returns the condition on threads that `--machine` stands for."""
        writers = self.writers_named(asked)
        combinations = [labels for labels in self.combinations if writers.intersection(_writers(labels))]
        claimants = [label for label in self.claimants if writers.intersection(_writers(label))]
        claimed = ClaimedLog.objects.filter(machine__in=claimants).values("log_key")
        return Q(machines__in=combinations) | Q(log_id__in=claimed)

    def names_of(self, thread: Thread) -> list[str]:
        """Returns the machine that it began on, and then those that continued it."""
        writers = _writers(f"{_claimant(thread)} {thread.machines}" if self.claimants else thread.machines)
        return list(dict.fromkeys(self.names[writer] for writer in writers if writer in self.names))


@index.once_per_view
def current() -> Catalog:
    with index.reading() as has_archive:
        return _read() if has_archive else Catalog({}, [], [])


def shown(thread: Thread) -> str:
    """Says where a thread came from, as in "on laptop and desktop". With only one machine there is nothing to say."""
    catalog = current()
    names = catalog.names_of(thread) if len(catalog.distinct_names) > 1 else []
    return f"on {' and '.join(names)}" if names else ""


def _claimant(thread: Thread) -> str:
    # Each result of a search asks, and the ORM takes far longer to write this than SQLite to run it.
    with connection.cursor() as cursor:
        cursor.execute("SELECT machine FROM conversations_claimedlog WHERE log_key = %s", [thread.log_id])
        claim = cursor.fetchone()
    return claim[0] if claim else ""


@keeping.until_any_change
def _read() -> Catalog:
    tallies = census.by(lambda kind: kind.machines, with_empty=True)
    combinations = {labels: tally.threads for labels, tally in tallies.items()}
    claimants = dict(ClaimedLog.objects.values_list("machine").annotate(Count("pk")).order_by("machine"))
    # A host's name may change with the network. The one that most threads have stands.
    hosts: dict[str, Counter[str]] = defaultdict(Counter)
    for labels, threads in [*combinations.items(), *claimants.items()]:
        for label in labels.split():
            writer, _, host = label.partition(":")
            hosts[writer][host] += threads
    given = dict(MachineName.objects.values_list("writer", "name"))
    names = {writer: given.get(writer) or seen.most_common(1)[0][0] for writer, seen in hosts.items()}
    masked_names = {writer: masked_line(name, MAX_NAME) for writer, name in names.items()}
    return Catalog(masked_names, list(combinations), list(claimants))


def _writers(labels: str) -> list[str]:
    return [label.partition(":")[0] for label in labels.split()]
