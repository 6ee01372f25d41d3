"""Random sequences of commands and mishaps on several machines, in which nothing may be lost or come back.

Everything that is said or noted holds one planted word of its own, so that a copy of it is easy to recognise.

- `copies.py` finds the planted words in files, by the published format and with none of the product's code.
- `remote.py` does the same for the remote, and can show a machine one that has half arrived.
- `world.py` has the machines, remembers what was forgotten, and checks the rules after each step.
- `steps.py`, `syncing.py` and `damage.py` have the kinds of step, which `kinds.py` lists. To add one, write a function.
- `recovery.py` ends each sequence: it follows the printed remedies, and must then find every word that has a copy.
- `convergence.py` is part of that ending: by syncing alone, the machines must come to give the same answers.
- `running.py` draws a sequence from a seed, plays it, and shortens one that fails.
"""
