import pytest

from retrieval.handoff.coverage import selection_of
from retrieval.handoff.runs import CHECKS, TEST

GO_FAILURE = "--- FAIL: TestRound (0.00s)\nFAIL\nFAIL\tacme.dev/shop/tax\t0.1s"


@pytest.mark.parametrize(
    ("failed", "output", "later", "is_covered"),
    [
        ("pytest tests/tax.py", "", "uv run pytest -q -n 4", True),
        ("pytest tests/tax.py::test_round", "", "pytest tests/", True),
        ("pytest tests/tax.py", "", "pytest tests/cart.py", False),
        ("pytest", "", "pytest -k cart", False),
        ("pytest", "FAILED tests/tax.py::test_round", "pytest -k round", True),
        ("pytest", "FAILED tests/tax.py::a\nFAILED tests/cart.py::b", "pytest tests/tax.py", False),
        ("pytest", "", "npm test", False),
        ("pytest tests/tax.py", "", "make test", True),
        ("go test ./tax -run TestRound", "", "go test -count=1 ./...", True),
        ("go test ./...", GO_FAILURE, "go test ./tax/...", True),
        ("go test ./...", GO_FAILURE, "go test ./cart", False),
        ("go test ./...", GO_FAILURE, "go test ./tax -run=TestRate", False),
    ],
)
def test_a_run_mends_only_the_tests_that_it_includes(failed, output, later, is_covered):
    failed_tests = selection_of(failed.split(), CHECKS[TEST])
    later_tests = selection_of(later.split(), CHECKS[TEST])
    assert later_tests.covers(failed_tests, output) == is_covered
