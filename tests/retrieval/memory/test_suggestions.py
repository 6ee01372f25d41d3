import pytest

from conversations import access
from conversations.lib.errors import NotFoundError
from conversations.models import Event, Thread
from retrieval.memory.suggestions import decisions, operations, preferences, sentences
from retrieval.memory.suggestions.request import DismissRequest, SuggestionsRequest
from tests.transcripts import Claude

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
DECISION = "Let's go with Postgres advisory locks for the job queue, because Redis is not backed up."


def session(name, day, **envelope):
    return Claude(name, start=f"2026-03-{day:02}T10:00:00", **envelope)


def run(transcript, command, output="ok", failed=False):
    transcript.tool("Bash", {"command": command}, output, failed=failed)


def working_day(name, day, prompt):
    transcript = session(name, day).chat(prompt, "On it.")
    run(transcript, "npm test", "Error: Cannot find module 'left-pad'", failed=True)
    run(transcript, "npm install")
    run(transcript, "npm test 2>&1 | tail -5", "12 passed")
    run(transcript, "npm run build | tail -5", "error TS2304: Cannot find name")
    run(transcript, "npm run docs:build")
    run(transcript, "npx vitest")
    return transcript


def suggested(machine, *flags):
    found = machine.json("memory", "suggestions", "--project", "shop", *flags)["suggestions"]
    return {suggestion["title"]: suggestion for suggestion in found}


def test_a_history_is_mined_and_a_person_settles_what_it_suggests(machine):
    working_day("one", 2, "fix the basket, write small commits").save(machine)
    working_day("two", 3, "ok, add coupons, and write small commits").save(machine)
    session("three", 4).chat(f"No, never log the token {SECRET} in production", "Sorry.", DECISION).save(machine)
    session("four", 4).chat("write small commits", "Yes.").save(machine)
    session("once", 5).chat("rename the basket, use a shorter name", "Done.").save(machine)
    session("elsewhere", 5, cwd="/srv/blog").chat("always spell colour the British way", "Yes.").save(machine)
    machine.ingest()

    found = suggested(machine)
    rule = next(title for title in found if title.startswith("Never log the token"))
    decision = next(title for title in found if "advisory locks" in title)
    error = "Error: Cannot find module 'left-pad'"
    assert set(found) == {"Write small commits", rule, decision, "To test: `npm test`", error}
    assert SECRET not in str(found)
    assert "It worked after `npm install`." in found[error]["body"]
    assert "Also in use: `npx vitest`." in found["To test: `npm test`"]["body"]
    habit = found["Write small commits"]
    assert habit["count"] == 3

    memory = machine.json("memory", "accept", found[decision]["id"], "--title", "Queue jobs with advisory locks")
    assert memory["evidence"]["quote"] == DECISION
    assert "already" in machine.run("memory", "accept", found[decision]["id"], expect=2).err
    instructions = machine.json("memory", "instructions", "--project", "shop")["markdown"]
    assert instructions == "## Decisions\n\n- Queue jobs with advisory locks"

    machine.run("memory", "dismiss", habit["id"])
    session("earlier", 1).chat("please write small tidy commits", "Yes.").save(machine)
    working_day("later", 9, "write small commits").save(machine)
    machine.drop_index()
    machine.ingest()
    remaining = suggested(machine)
    assert set(remaining) == {rule, "To test: `npm test`", error}
    assert remaining[error]["id"] == found[error]["id"]

    machine.run("memory", "dismiss", habit["id"], "--undo")
    assert suggested(machine)["Write small commits"]["count"] == 5


def test_an_unknown_project_or_id_is_named(machine):
    assert "'nowhere'" in machine.run("memory", "suggestions", "--project", "nowhere", expect=1).err
    assert "'s123'" in machine.run("memory", "accept", "s123", expect=1).err


@pytest.mark.parametrize(
    "prompt",
    [
        "see this:\n```\nNever push to main.\n```",
        "see this:\n> Never push to main.",
        "see this:\n\n## Rules\nNever push to main.",
        "see this:\n\n" + "Never push to main. " * 100,
    ],
)
def test_pasted_text_is_not_the_users_own(prompt):
    assert sentences.typed(prompt) == ["see this:"]


def prompts(*texts):
    return [
        Event(pk=number, kind="user", text=text, thread=Thread(pk=number, session_id=f"s{number}"))
        for number, text in enumerate(texts, start=1)
    ]


@pytest.mark.parametrize(
    ("prompt", "titles"),
    [
        ("No, use pnpm instead of npm.", ["Use pnpm instead of npm"]),
        ("Thanks. Don't add co-author lines to commits", ["Don't add co-author lines to commits"]),
        ("From now on, run the linter before a commit", ["From now on, run the linter before a commit"]),
        ("don't make the button blue", []),
        ("why does the parser always fail on empty files?", []),
        ("we should not deploy the worker yet", []),
        ("we should not show the discount on the receipt", []),
        ("never mind, the build is green", []),
    ],
)
def test_only_what_outlasts_the_task_is_a_preference_when_said_once(prompt, titles):
    assert [finding.title for finding in preferences.find(prompts(prompt))] == titles


def test_a_preference_is_not_counted_with_its_opposite():
    found = preferences.find(prompts("always squash fixup commits", "never squash fixup commits"))
    assert [len(finding.sightings) for finding in found] == [1, 1]


def test_a_plan_gives_only_its_reasoned_decisions():
    reasoned = "Store prices as integer cents, because floats round invoices wrongly"
    plan = f"# Plan\n\n## Design decisions\n- {reasoned}\n- One table\n\n## Steps\n- Add a column so that tests pass"
    assert [finding.title for finding in decisions.find(prompts(plan))] == [reasoned]


def test_a_grant_is_suggested_nothing_from_another_project(machine):
    session("shop", 2).chat("always round prices to cents", "Yes.").save(machine)
    session("blog", 3, cwd="/srv/blog").chat("always resize the photos", "Yes.").save(machine)
    machine.ingest()
    (hidden,) = machine.json("memory", "suggestions", "--project", "blog")["suggestions"]
    with machine.active(), access.acting_as(access.Grant("bot", access.MAINTAINER, ("/srv/shop",))):
        assert operations.suggestions(SuggestionsRequest("shop")).total == 1
        with pytest.raises(NotFoundError):
            operations.suggestions(SuggestionsRequest("blog"))
        with pytest.raises(NotFoundError):
            operations.dismiss(DismissRequest(hidden["id"]))


def test_a_habit_names_its_occasion_and_an_errand_is_none():
    found = preferences.find(prompts(*["commit and update the changelog", "give me a short summary"] * 3))
    assert [finding.title for finding in found] == ["Update the changelog when you commit"]
