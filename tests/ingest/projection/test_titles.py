import pytest

from ingest.extract import subjects
from tests.transcripts import Claude


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Why is the cart empty?\nIt was full.", "Why is the cart empty?\nIt was full."),
        ("Implement the following plan:\n\n# Plan: Cache prices\n\n## Context\nSlow.", "Cache prices"),
        ("Carry out this plan.\n# Plan\n## Context\nPrices load slowly.", "Prices load slowly."),
        ("# Plan-first checkout\nSteps", "Plan-first checkout"),
        ("Why does this fail:\n# install\npip install x", "Why does this fail:\n# install\npip install x"),
        ("/goal make the checkout twice as fast", "make the checkout twice as fast"),
        ("/review pull 12", "/review pull 12"),
        ("/srv/shop is not writable by the deploy user", "/srv/shop is not writable by the deploy user"),
        ("<open_files>a.py</open_files>\n<user_query>\nFix the tax\n</user_query>", "Fix the tax"),
        ("<system_prompt>Be brief</system_prompt> Fix the tax", "Fix the tax"),
        ("<div>Total</div> is not centred", "<div>Total</div> is not centred"),
        ("[Image #1] The logo is blurred", "The logo is blurred"),
        ("修复登录", "修复登录"),
        ("OK, go ahead!", ""),
    ],
)
def test_the_subject_of_a_prompt(prompt, expected):
    assert subjects.of(prompt) == expected


@pytest.mark.parametrize(
    ("subject", "branch", "expected"),
    [
        ("Review the changes. Be strict.", "fix/tax", "fix/tax: Review the changes. Be strict."),
        ("Review the changes", "main", "Review the changes"),
        ("Review the tax rounding", "fix/tax", "Review the tax rounding"),
    ],
)
def test_only_a_routine_request_is_given_its_branch(subject, branch, expected):
    assert subjects.with_branch(subject, branch) == expected


def test_a_title_follows_appends_as_a_rebuild_would_and_shows_no_secret(machine):
    Claude("s2").user("<db_setup>password: Zq8vKw3xTr7p</db_setup>\nWhy is Zq8vKw3xTr7p refused?").save(machine)
    transcript = Claude("s1").chat("hi", "Hello.")
    transcript.save(machine)
    machine.ingest()
    assert machine.thread("s1")["title"] == "hi"
    assert machine.thread("s2")["title"] == "Why is"

    transcript.user("ship it", gitBranch="fix/tax").save(machine)
    machine.ingest()
    assert machine.thread("s1")["title"] == "fix/tax: ship it"
    machine.run("reindex")
    assert machine.thread("s1")["title"] == "fix/tax: ship it"
