"""Short sequences that each show one way to lose text or to bring it back. Add any that `make sequences` finds."""

import pytest

from tests.faults.sequences import running

SEQUENCES = {
    "a merge takes salvaged text that has no slot": """
        laptop say_and_ingest oak word0001
        laptop delete_source oak
        laptop delete_log oak
        desktop say_and_ingest oak word0002
    """,
    "a merge gives salvaged text numbers of its own": """
        laptop say_and_ingest oak word0001
        laptop delete_source oak
        laptop flip_byte_in_log oak 650
        desktop say_and_ingest oak word0002
    """,
    "a merge passes over a record that is lost for good": """
        laptop say oak word0001
        laptop say oak word0002
        laptop say_and_ingest oak word0003
        laptop delete_source oak
        laptop flip_byte_in_log oak 600
        laptop delete_index
        desktop say_and_ingest oak word0004
    """,
    "a repair does not take a rewritten source's record for the lost one": """
        laptop say_and_ingest oak word0001
        laptop say_and_ingest oak word0002
        laptop rewrite_source oak 900
        laptop cut_log oak 700
        laptop say oak word0003
    """,
    "one bad byte in a part line does not cost the records under it": """
        laptop say_and_ingest oak word0001
        laptop delete_source oak
        laptop delete_index
        laptop flip_byte_in_log oak 207
    """,
    "one session grows on three machines, through a killed sync and a new passphrase": """
        laptop paste_image_and_sync oak word0001
        desktop sync
        desktop carry_on oak word0002
        laptop say oak word0003
        laptop interrupt_sync 600
        desktop change_passphrase
        server sync_half_arrived 4
        server say_and_sync oak word0004
        server encrypt
    """,
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_nothing_is_lost_and_nothing_comes_back(name):
    running.play(SEQUENCES[name].strip().splitlines())
