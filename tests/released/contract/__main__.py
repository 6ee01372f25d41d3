from itertools import pairwise

import tests.conftest  # noqa: F401 (It hides the real home directory, and sets Django up.)
from tests.machine import scratch_machine
from tests.released.contract.facts import public_facts

with scratch_machine() as machine:
    facts = sorted(public_facts(machine))
for fact, following in pairwise([*facts, ""]):
    # That a field is a string already says that it is there.
    if not following.startswith(f"{fact} is "):
        print(fact)
