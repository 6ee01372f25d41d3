import pytest

from retrieval.search.excerpts import cutting
from tests.machine import scratch_machine
from tests.transcripts import Claude

CONCLUSION = "We chose RabbitMQ. It is already deployed, and nobody here has ever operated Kafka in production."
PLAN = "The ledger migration copies each account in batches, checks its balance, and only then drops the old table."
RECIPE = (
    "Deploy the gazette so:\n\n- build [it](/srv/shop/Makefile:3)\n  - with cache\n\n```sh\nmake image\nmake push\n```"
)


def filler(sentences):
    return " ".join(f"Sentence {number} is about nothing much." for number in range(sentences))


@pytest.fixture(scope="module")
def archive():
    with scratch_machine() as machine:
        queue = Claude("queue").user("which message broker suits the billing worker?").reply("Let me look.")
        queue.tool("Bash", {"command": "ls"}, "compose.yml").reply(CONCLUSION).user("agreed, and pin it to 3.13")
        queue.save(machine)
        Claude("recipe").chat("how is the gazette deployed?", RECIPE, "<command-name>/exit</command-name>").save(
            machine
        )
        for session in ("plan", "pasted"):
            Claude(session).chat(f"start {session}", PLAN).save(machine)
        deep = f"{filler(200)} The quokka flag is off. Its password=hunter2hunter2 stays. {filler(200)}"
        Claude("deep").chat("write it up", deep).save(machine)
        Claude("parent").chat("audit the dependencies", "Done.").save(machine)
        for name in ("one", "two"):
            agent = Claude("parent").chat(f"check package {name}", f"The walrus package {name} is outdated.")
            agent.path = f"{agent.folder}/parent/subagents/agent-{name}.jsonl"
            agent.save(machine)
        machine.ingest()
        yield machine


def test_a_matching_prompt_brings_its_conclusion_and_the_response(archive):
    text = archive.run("search", "message broker for billing").out
    assert CONCLUSION in text
    assert "pin it to 3.13" in text
    assert "Let me look" not in text


def test_lists_and_code_keep_their_lines(archive):
    text = archive.run("search", "gazette").out
    assert "so:\n   - build it:3\n     - with cache\n   ```sh\n   make image\n   make push\n   ```" in text


def test_a_command_to_the_harness_is_no_follow_up(archive):
    assert "/exit" not in archive.run("search", "gazette").out


def test_json_has_further_hits_though_they_have_no_excerpts(archive):
    results = archive.search("start ledger migration")["results"]
    assert [len(result["hits"]) for result in results] == [2, 2]


def test_json_keeps_what_did_not_match_apart_from_the_hits(archive):
    (result,) = archive.search("message broker for billing")["results"]
    assert [hit["kind"] for hit in result["hits"]] == ["user"]
    assert CONCLUSION in [hit["snippet"] for hit in result["follow_ups"]]


def test_a_filter_on_kinds_brings_no_other_kind(archive):
    assert "RabbitMQ" not in archive.run("search", "message broker", "--content-type", "user").out


def test_text_that_two_threads_share_is_shown_once(archive):
    text = archive.run("search", "ledger migration").out
    assert "2 threads" in text
    assert text.count("ledger migration copies") == 1


def test_a_match_deep_in_a_message_is_shown_in_whole_masked_sentences(archive):
    text = archive.run("search", "quokka flag").out
    assert "much. The quokka flag is off. Its password=[masked] stays." in text
    assert "hunter2" not in text


def test_sub_agents_are_listed_under_their_parent(archive):
    lines = [line for line in archive.run("search", "walrus").out.splitlines() if "(2026" in line]
    assert "audit the dependencies" in lines[0]
    assert [line.startswith("    ") for line in lines] == [False, True, True]
    assert sorted(archive.found("walrus")) == ["agent-one", "agent-two"]


@pytest.mark.parametrize("text", [filler(60), "x" * 2000, "一句话。" * 300, "- an item\n" * 200])
def test_cutting_loses_nothing_and_keeps_to_its_length(text):
    pieces = [text[start:end] for start, end in cutting.spans(text, 0, len(text))]
    assert "".join(pieces) == text
    assert max(map(len, pieces)) <= cutting.LONGEST
