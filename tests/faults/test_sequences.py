"""A few of the random sequences that `make sequences` plays by the hundred."""

import pytest

from tests.faults.sequences import running


@pytest.mark.parametrize("seed", range(4))
def test_a_random_sequence_loses_nothing_and_brings_nothing_back(seed):
    sequence = running.draw(seed)
    if failure := running.failure_of(sequence):
        pytest.fail(running.report(*running.shorten(sequence, failure)), pytrace=False)
