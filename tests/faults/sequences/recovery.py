"""What a careful owner does after a mishap, and what must then be found."""

import re
import shlex

from tests.faults.sequences import convergence, copies
from tests.faults.sequences.world import BrokenRuleError, Computer, require_none

# An undo is offered as a choice, and is no remedy.
PRINTED_COMMAND = re.compile(r"`threadark (?!forget --undo)([^`]+)`")
NEXT_COMMAND = re.compile(r"Then run `threadark ([^`]+)`")
MOST_REMEDIES = 6


def complaint_of(machine):
    """What the first check that fails says, or None if all is well."""
    for check in (["ingest"], ["verify"], ["backup", machine.disk]):
        run = machine.attempt(*check)
        if run.code:
            return run.err
    remedies = [problem["remedy"] for problem in machine.json("status")["problems"]]
    # `status` repeats what the last sync said until the next. `convergence` sees to that.
    remedies = [remedy for remedy in remedies if "sync again" not in remedy]
    return next(filter(PRINTED_COMMAND.search, remedies), None)


def follow_remedies(world, machine):
    """Does as the product says until it has no complaint. All that it once showed and can reach must then be back."""
    expected = machine.once_shown & machine.within_reach()
    followed = []
    while complaint := complaint_of(machine):
        command = PRINTED_COMMAND.search(complaint)
        if not command or len(followed) == MOST_REMEDIES:
            raise BrokenRuleError("The remedies do not end the complaint", f"after {followed}: {complaint}")
        if "--accept-loss" in complaint and command[1] in followed:
            machine.attempt("backup", machine.disk, "--accept-loss")
        else:
            machine.attempt(*shlex.split(command[1]))
        for next_command in NEXT_COMMAND.findall(complaint):
            machine.attempt(*shlex.split(next_command))
        followed.append(command[1])
    machine.is_damaged = False
    machine.is_journal_damaged = False
    world.after_command(machine)
    require_none(world.missing(machine, expected), "The remedies did not bring back what has a copy")


def recover_everything(world):
    """Mends each machine and brings all the copies together. Each machine must then show every word."""
    surviving = world.stock.anywhere()
    machines = list(world.machines.values())
    for machine in machines:
        follow_remedies(world, machine)
    if world.remote.files():
        convergence.converge(world)
    first, *others = machines
    for other in others:
        _merge(world, first, other.archive)
    for other in others:
        _merge(world, other, first.archive)
    for machine in machines:
        _merge_set_aside_archives(world, machine, surviving)
        _merge_old_generations(world, machine, surviving)
        require_none(world.missing(machine, _owed_to(world, machine, surviving)), "A surviving copy was not found")


def _owed_to(world, machine, surviving):
    """A machine cannot fetch what another has forgotten."""
    forgotten = {word for forget in world.forgets for word in world.words_of(forget.subject)}
    return surviving - (forgotten - machine.within_reach())


def _merge(world, machine, archive):
    machine.attempt("merge", archive)
    world.after_command(machine)


def _merge_set_aside_archives(world, machine, surviving):
    for owner in world.machines.values():
        for archive in owner.set_aside_archives():
            if world.missing(machine, _owed_to(world, machine, surviving)):
                Computer(owner.home, archive.name).attempt("verify", "--repair")
                _merge(world, machine, archive)


def _merge_old_generations(world, machine, surviving):
    """Each is restored first, since a merge refuses a log with a rotten line."""
    destinations = [world.synced, *(owner.disk for owner in world.machines.values())]
    for destination in destinations:
        for generation in copies.generations_in(destination):
            if world.missing(machine, _owed_to(world, machine, surviving)) & copies.in_truth(generation):
                spare = Computer(machine.home / f"spare-{generation.name}")
                spare.attempt("restore", destination, "--generation", generation.name, "--to", spare.archive)
                _merge(world, machine, spare.archive)
