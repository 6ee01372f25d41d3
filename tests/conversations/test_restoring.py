import pytest

from conversations.lib.errors import UsageError
from conversations.masking.restoring import restored

STAGING = "staging DB_PASSWORD=Xk9vLq27mZpW4"
LIVE = "live DB_PASSWORD=Rt5nHs83bYcQ7"
STORED = f"{STAGING}\n{LIVE}"


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("live DB_PASSWORD=[masked]\r\nstaging DB_PASSWORD=[masked]", f"{LIVE}\n{STAGING}"),
        ("live DB_PASSWORD=[masked]", LIVE),
        ("Our staging DB_PASSWORD=[masked]\nlive DB_PASSWORD=[masked]", f"Our {STORED}"),
        ("Ask ops", "Ask ops"),
    ],
)
def test_each_mask_gets_its_own_secret_back(edited, expected):
    assert restored(edited, STORED) == expected


def test_masks_that_cannot_be_told_apart_are_refused():
    with pytest.raises(UsageError, match="not clear"):
        restored("a DB_PASSWORD=[masked]\nb DB_PASSWORD=[masked]", STORED)


def test_a_mask_that_hides_nothing_is_only_a_word():
    assert restored("Secrets read [masked]", "Secrets are hidden") == "Secrets read [masked]"
