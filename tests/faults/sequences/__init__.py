"""Random sequences of commands and mishaps on several machines, in which nothing may be lost or come back.

Everything that is said or noted holds one planted word of its own, so that a copy of it is easy to recognise.

- `copies.py` finds the planted words in files, by the published format and with none of the product's code.
- `world.py` has the machines, remembers what was forgotten, and checks the rules after each step.
- `steps.py` has the kinds of step. To add one, write a function there.
- `recovery.py` ends each sequence: it follows the printed remedies, and must then find every word that has a copy.
- `running.py` draws a sequence from a seed, plays it, and shortens one that fails.
"""
