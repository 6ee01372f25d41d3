"""Kills real ingests at random moments while the sources change: `python -m tests.faults.kills [COUNT]`.

Each ingest is forked from this process, so that the kill lands in its work rather than in Python's start-up.
"""

import os
import random
import signal
import sys
import time

import tests.conftest  # noqa: F401  It sets Django up, away from the real home directory.
from tests.machine import append, scratch_machine
from tests.transcripts import Claude

KILLS_IN_A_ROUND = 100


def change(machine, transcripts, said, chance):
    """Appends to a transcript, often stopping inside a line, or rewrites it with a line before the rest."""
    transcript = chance.choice(transcripts)
    path = machine.home / transcript.path
    for _ in range(chance.randint(1, 20)):
        said[transcript.session].append(text := f"{transcript.session} says {len(transcript.records)} {'x' * 300}")
        transcript.user(text)
    if chance.random() < 0.1 or not path.exists():
        transcript.records.insert(0, {"type": "mode"})
        transcript.save(machine)
    else:
        new = bytes(transcript)[path.stat().st_size :]
        append(path, new[: len(new) - chance.choice([0, 1, 40])])


def killed(machine, after):
    if (child := os.fork()) == 0:
        try:
            machine.run("ingest")
            os._exit(0)
        finally:
            os._exit(1)
    time.sleep(after)
    os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), "an ingest failed"
    return code != 0


def one_round(chance):
    with scratch_machine() as machine:
        transcripts = [Claude(f"s{number}") for number in range(6)]
        said, kills, longest = {transcript.session: [] for transcript in transcripts}, 0, 0.15
        while kills < KILLS_IN_A_ROUND:
            change(machine, transcripts, said, chance)
            was_killed = killed(machine, chance.uniform(0, longest))
            kills += was_killed
            longest *= 1.03 if was_killed else 0.88  # Settles where one run in five finishes.
        for transcript in transcripts:
            transcript.save(machine)
        machine.ingest()
        for transcript in transcripts:
            assert machine.original(transcript.session) == bytes(transcript)
            assert [text for _, text in machine.said(transcript.session, "--limit", 10**6)] == said[transcript.session]
        machine.run("verify")
        return len(list(machine.archive.glob("set-aside/*")))


if __name__ == "__main__":
    rounds = int(sys.argv[1] if sys.argv[1:] else 1000) // KILLS_IN_A_ROUND
    with scratch_machine() as warm:
        warm.ingest()  # Imports everything once.
    tails = sum(one_round(random.Random(seed)) for seed in range(rounds))
    print(f"{rounds * KILLS_IN_A_ROUND} kills, {tails} of them inside an append: nothing lost or duplicated")
