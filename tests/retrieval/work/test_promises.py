from datetime import date

import pytest

from conversations.lib.english import deadlines, promises
from conversations.lib.english.words import words_of
from retrieval.work.fulfilment import Goal

WEDNESDAY = date(2026, 3, 4)


@pytest.mark.parametrize(
    ("phrase", "due"),
    [
        ("tonight", "2026-03-04"),
        ("tomorrow morning", "2026-03-05"),
        ("the day after tomorrow", "2026-03-06"),
        ("by Friday", "2026-03-06"),
        ("on Wednesday", "2026-03-11"),
        ("on Monday", "2026-03-09"),
        ("next Friday", "2026-03-13"),
        ("next week", "2026-03-13"),
        ("this weekend", "2026-03-08"),
        ("by the end of the month", "2026-03-31"),
        ("in two weeks", "2026-03-18"),
        ("within 3 days", "2026-03-07"),
        ("by 2026-05-01", "2026-05-01"),
        ("before April 2nd", "2026-04-02"),
        ("by the 5th of January", "2027-01-05"),
        ("by February 30", None),
        ("by the 30th", "2026-03-30"),
        ("to the Friday report job tomorrow", "2026-03-05"),
        ("on the 2nd attempt", None),
        ("from last Friday", None),
        ("in Monday's build", None),
        ("in v2 of the API", None),
    ],
)
def test_a_due_date_counts_from_when_it_was_said(phrase, due):
    assert deadlines.due(f"I'll send it {phrase}", WEDNESDAY) == (due and date.fromisoformat(due))


@pytest.mark.parametrize(
    "sentence",
    [
        "I'll email Dana about the invoice.",
        "Tomorrow I’ll rotate the staging keys.",
        "I need to renew the certificate by Friday.",
        "I still have to write the migration guide.",
        "We need to update the runbook next week.",
        "TODO: add an index on orders.created_at",
        "Remind me to cancel the trial.",
        "I'll update the README.",
        "I owe Sam a review of the caching PR.",
        "Need to follow up with support about the quota.",
    ],
)
def test_what_a_person_takes_on_is_a_commitment(sentence):
    assert promises.in_prompt(f"Thanks, that works. {sentence}\nNow fix the linter.") == [sentence]


@pytest.mark.parametrize(
    "prompt",
    [
        "You need to add retries by Friday.",
        "I need you to fix this today.",
        "We need to handle the empty case.",
        "I need to parse this file, can you help?",
        "Please add a TODO: clean this up",
        "Make a todo list for the refactoring.",
        "I'm going to lunch.",
        "I need to get this working today, fix the import error.",
        "We need to ship this by Friday so keep the diff small.",
        "We still need to handle the empty list.",
        "Write an email that says: I'll send the invoice tomorrow.",
        "I'll look at it.",
        "I'll paste the log below.",
        "I'll give you the schema next.",
        "I'll go with the second option.",
        "If it fails again I'll revert it.",
        "I won't need to deploy tomorrow.",
        "Do I need to restart it tomorrow?",
        "```\n# TODO: remove this hack\nTODO: and this\n```",
        "// TODO: handle errors",
        "> I'll ship the fix tomorrow.",
        'He wrote "Fine. I will ship the fix tomorrow." What now',
        "I'll ship the fix tomorrow. " + "pasted " * 500,
    ],
)
def test_instructions_quotations_and_hedges_are_not(prompt):
    assert promises.in_prompt(prompt) == []


def test_a_checkpoint_tells_what_was_done_from_what_is_to_do():
    done = "Shipped the login fix by Tuesday as planned. Reviewed by Sam today. "
    to_do = ["Need to tell support.", "Invoice run by Friday.", "Next: backfill the totals"]
    assert promises.in_checkpoint(done + " ".join(to_do)) == to_do


@pytest.mark.parametrize(
    ("sentence", "message", "closes"),
    [
        ("I'll add retries to the uploader tomorrow.", "feat(uploader): retries", True),
        ("I'll add retry logic to the uploader.", "Retry logic for the uploader", True),
        ("TODO: remove the legacy endpoint", "Drop legacy endpoint", True),
        ("I'll fix pagination later.", "Fixed pagination", True),
        ("I'll rotate the signing keys.", "Rotate signing keys", True),
        ("I'll add retry logic to the uploader.", "Fix retry logic in the uploader", False),
        ("I'll enable rate limiting.", "Disable rate limiting", False),
        ("I'll rotate the Stripe keys tomorrow.", "Read Stripe keys from env", False),
        ("I'll email Priya the release notes.", "Update release notes email template for Priya", False),
        ("I'll remove the legacy refund endpoint.", "Add tests for the legacy refund endpoint", False),
        ("I'll fix pagination later.", "Revert 'Fix pagination'", False),
    ],
)
def test_a_commit_must_do_the_same_to_the_same_things(sentence, message, closes):
    assert Goal.of(sentence).is_done_by(message, words_of(message)) == closes
