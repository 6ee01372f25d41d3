"""What a program written against a release may rely on, as one fact on each line.

`python -m tests.released.contract > tests/released/contract/COMMIT.txt` records a release. Later ones must keep every
line of every such file. A fact is worded so that an addition only ever adds lines.
"""
