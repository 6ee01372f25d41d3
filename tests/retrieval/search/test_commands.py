"""Commands are given whole, and a pasted error finds its earlier fix."""

import pytest

from retrieval.search.commands import signatures, steps
from tests.machine import scratch_machine
from tests.transcripts import Claude

MIGRATE = "make migrate \\\n  ENV=staging"
ERROR = """Traceback (most recent call last):
  File "{folder}/settings.py", line {line}, in load
KeyError: "currency" is NOT among the settings of tenant {tenant}"""
EARLIER = ERROR.format(folder="/srv/shop", line=12, tenant="7f3a9c21")
PASTED = ERROR.format(folder="/home/kim/store", line=340, tenant="b81d04ee")
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(scope="module")
def archive():
    session = Claude("s1").user("migrate the shop")
    session.tool("Bash", {"command": "cat notes.txt"}, EARLIER)
    session.tool("Bash", {"command": MIGRATE}, EARLIER, failed=True)
    session.tool("Edit", {"file_path": "/srv/shop/settings.py", "old_string": "a", "new_string": "b"})
    session.tool("Bash", {"command": MIGRATE}, "Applied 3")
    session.tool("Bash", {"command": MIGRATE}, "Database is locked", failed=True)
    session.tool("Bash", {"command": f"TOKEN={TOKEN} go test 2>&1 | tail"}, "FAIL shop/cart")
    with scratch_machine() as machine:
        session.save(machine)
        Claude("s2").chat("should we migrate?", "Yes.").save(machine)
        machine.ingest()
        yield machine


def test_a_question_gets_the_run_that_worked_once(archive):
    runs = archive.search("how did we run migrate?")["runs"]
    assert [(run["command"], run["directory"], run["outcome"]) for run in runs] == [(MIGRATE, "/srv/shop", "worked")]


def test_no_run_is_shown_if_none_fits_the_question(archive):
    assert "runs" not in archive.search("how did we run migrate on kubernetes?")


def test_the_text_has_the_command_ready_to_copy(archive):
    assert f"$ {MIGRATE}\n" in archive.run("search", "how did we run migrate?").out


@pytest.mark.parametrize(
    "pasted",
    [PASTED, "loading plugin\n" * 1000 + PASTED, PASTED.replace("\n", " ")],
    ids=["plain", "long", "flattened"],
)
def test_a_pasted_error_finds_the_failure_and_its_fix(archive, pasted):
    earlier = archive.search(pasted)["earlier_error"]
    assert earlier["run"]["command"] == MIGRATE
    assert [edit["path"] for edit in earlier["fix"]["edits"]] == ["/srv/shop/settings.py"]
    assert earlier["fix"]["worked"]["outcome"] == "worked"


def test_an_unknown_error_has_no_earlier_occurrence(archive):
    assert "earlier_error" not in archive.search("KeyError: 'locale' has no default value")


def test_filters_apply_to_the_earlier_occurrence(archive):
    assert "earlier_error" not in archive.search(PASTED, "--thread-id", "s2")


def test_failures_are_listed_latest_first_even_behind_a_pipe(archive):
    runs = archive.search("", "--failed")["runs"]
    assert [run["error"] for run in runs] == ["FAIL shop/cart", "Database is locked"]


def test_a_listed_command_is_masked(archive):
    assert TOKEN not in archive.run("search", "--commands").out


def test_filters_narrow_a_search(archive):
    assert archive.found("migrate", "--commands") == ["s1"]
    assert archive.found("applied", "--failed") == []


@pytest.mark.parametrize(
    ("later", "failed", "expected"),
    [
        ("cd web && CI=1 npm run lint 2>&1 | tail -5", "npm run lint", True),
        ("go test ./...", "gofmt -w a.go && go test ./cart", True),
        ("ROOT=$(go env GOPATH) && git -C web push", "git push", True),
        ("npm run test", "npm run lint", False),
        ("cat b.txt", "cat a.txt", False),
    ],
)
def test_a_retry_may_be_spelt_differently(later, failed, expected):
    assert steps.is_retry(later, failed) is expected


def test_an_error_keeps_its_code_and_loses_its_place():
    assert signatures.lasting_words("src/a.ts(21,5): error TS7006: took 35ms") == ("error", "ts7006", "took")


def test_an_error_keeps_the_name_of_a_missing_package():
    assert signatures.lasting_words("no module '@acme/ui' in /srv/shop") == ("no", "module", "acme", "ui", "in")
