"""Lists a destination's generations, for `restore --list`."""

from dataclasses import dataclass
from pathlib import Path

from ops.backups import generations, seals


@dataclass(frozen=True)
class ListedGeneration:
    name: str
    this_machine: bool
    pinned: bool
    problem: str | None

    def __str__(self) -> str:
        columns = [self.name]
        if self.this_machine:
            columns.append("this machine")
        if self.pinned:
            columns.append("pinned")
        if self.problem:
            columns.append(self.problem)
        return "  ".join(columns)


def list_generations(destination: Path) -> list[ListedGeneration]:
    ours = generations.of_this_machine(destination, with_unsealed=True)
    return [
        ListedGeneration(
            name=generations.full_name(path),
            this_machine=path in ours,
            pinned=generations.pin_of(path).exists(),
            problem=seals.seal_problem(path),
        )
        for path in generations.available(destination)
    ]
