import pytest

from retrieval.hooks import subjects
from tests.bench.unanswered_prompts import ROUTINE, UNCOVERED
from tests.retrieval.hooks.test_hooks import SECRET, context
from tests.transcripts import Claude

QUESTION = "why did we choose Postgres for the ledger?"
LOG = "\n".join(f"worker {number} picked up a batch" for number in range(20_000))


def test_routine_prompts_are_not_looked_up():
    assert [prompt for prompt in ROUTINE if subjects.of(prompt)] == []


@pytest.mark.parametrize(
    ("prompt", "looked_up"),
    [
        ("What did I say about commit messages?", "What did I say about commit messages?"),
        ("how do we deploy?", "how do we deploy?"),
        (f"I am back from leave. {QUESTION} Use no tools.", QUESTION),
        ("The ledger export drops refunds. Why?", "The ledger export drops refunds. Why?"),
        pytest.param(f"{LOG}\n{QUESTION}", QUESTION, id="after a paste"),
    ],
)
def test_the_question_is_taken_from_its_surroundings(prompt, looked_up):
    assert subjects.of(prompt).text == looked_up


def test_a_paste_without_a_question_is_not_looked_up():
    assert subjects.of(LOG) is None


def test_one_earlier_session_is_quoted_for_what_it_answers_and_for_nothing_else(machine):
    machine.write(".threadark/config.toml", "[hooks]\ndeadline_ms = 60000\n")
    Claude("earlier").chat(
        "Which database should hold the ledger?",
        f"We went with Postgres, because transfers need serializable transactions. Its token is {SECRET}.",
        "Never put ticket numbers in commit messages.",
        "Understood.",
    ).save(machine)
    Claude("now").chat(QUESTION, "Postgres was chosen for the ledger on a whim.").save(machine)
    Claude("other", cwd="/srv/blog").chat(QUESTION, "We chose Postgres for the ledger for its emus.").save(machine)
    machine.ingest()

    def told(prompt):
        return context(machine, "UserPromptSubmit", prompt=prompt)

    for prompt in [*UNCOVERED[1:10], "why did we choose Svelte for the storefront?"]:
        assert told(prompt) == ""

    answer = told(QUESTION)
    assert "serializable transactions" in answer
    assert f"2026-03-01, thread {machine.thread('earlier')['thread_id']}, event " in answer
    for unwanted in ("whim", "emus", SECRET):
        assert unwanted not in answer
    assert told(QUESTION) == ""

    rule = context(machine, "UserPromptSubmit", session="next", prompt='what did I say about "commit messages"?')
    assert "Never put ticket numbers" in rule
