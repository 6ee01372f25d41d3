from dataclasses import dataclass

from django.db.models import Count, Max

from conversations import access, index, journal
from conversations.lib import home, validation
from conversations.lib.answers import Answer
from conversations.lib.operations import operation
from conversations.lib.options import REQUIRED, option
from conversations.machines import catalog
from conversations.models import Thread
from conversations.models.machines import MachineName
from retrieval import threads


@dataclass(frozen=True)
class MachineFacts:
    name: str
    is_this_one: bool
    threads: int
    updated_at: str | None


@dataclass(frozen=True)
class MachineList(Answer):
    machines: list[MachineFacts]

    def as_text(self) -> str:
        width = max((len(machine.name) for machine in self.machines), default=0)
        lines = [
            f"{machine.name:{width}}  {machine.threads:>6,} {'thread ' if machine.threads == 1 else 'threads'}"
            f"  {(machine.updated_at or '')[:10]}{'  (this machine)' if machine.is_this_one else ''}"
            for machine in self.machines
        ]
        return "\n".join(lines) or "No thread names a machine yet. Run `threadark ingest`."


@dataclass(frozen=True)
class MachineListRequest:
    pass


@operation(route="GET /machines")
def list_machines(request: MachineListRequest) -> MachineList:
    """List the machines that threads came from. `search --machine` takes their names."""
    with index.reading():
        machines = catalog.current()
        # Asking for the id would make one, and a listing writes nothing.
        own_name = machines.names.get(journal.writer_id()) if (home.state() / "writer-id").exists() else None
        described = []
        for name in machines.distinct_names:
            theirs = Thread.objects.filter(machines.thread_filter(name), event_count__gt=0)
            totals = theirs.aggregate(threads=Count("pk"), last=Max("updated_at"))
            described.append(MachineFacts(name, name == own_name, totals["threads"], threads.iso(totals["last"])))
        return MachineList(described)


@dataclass(frozen=True)
class MachineRenameRequest:
    name: str = option(REQUIRED, str, "an empty one gives it its host's name back", positional=True, is_stored=True)
    machine: str = option("", str, "the machine to rename, if it is not this one", metavar="NAME")


@operation(role=access.MAINTAINER)
def rename(request: MachineRenameRequest) -> MachineList:
    """Give a machine the name by which it is shown, and which --machine takes. Machines of one name count as one."""
    name = validation.line("The name", request.name, catalog.MAX_NAME)
    others = catalog.current().writers_named(request.machine) if request.machine else set()
    with journal.writing() as write:
        for writer in sorted(others) or [journal.writer_id()]:
            write(MachineName.KIND, {"writer": writer, "name": name}, None)
    return list_machines(MachineListRequest())
