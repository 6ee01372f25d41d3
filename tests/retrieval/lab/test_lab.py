import json
import re
from urllib.parse import urlencode
from uuid import uuid4

import pytest

from tests.machine import scratch_machine
from tests.server import serving
from tests.transcripts import Claude

SECRET = "sk-ant-" + "A1b2" * 8
PAGES = ("/lab", "/lab/latency", "/lab/eval")


@pytest.fixture(scope="module")
def server():
    with scratch_machine() as machine:
        worked = Claude("worked").user(f"Fix the walrus checkout with <b>{SECRET}")
        worked.tool("Bash", {"command": "make walrus"}, "checkout passes").reply("Fixed.").save(machine)
        Claude("talked", "2026-05-01T10:00:00").chat("What is a walrus?", "A seal.").save(machine)
        machine.ingest()
        with serving(machine) as server:
            yield server


@pytest.fixture(autouse=True)
def turned_on(server):
    write(server, "config.toml", "[lab]\nenabled = true\n")


def write(server, name, text):
    (server.machine.archive / name).write_text(text)


def post(server, **fields):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    return server.request("/lab/eval", "POST", urlencode(fields), headers)


def figures(html):
    return re.findall(r'<td class="figure[^>]*>\s*(?:<span.*?</span>)?\s*([^<]*?)\s*<', html)


@pytest.mark.parametrize("configuration", ["", "[lab]\nenabled = false", '[lab]\nenabled = "no"'])
def test_it_is_off_until_it_is_turned_on(server, configuration):
    write(server, "config.toml", configuration)
    assert {server.request(path).status for path in PAGES} == {404}
    assert post(server, id=uuid4()).status == 404


@pytest.mark.parametrize(
    ("path", "name", "reason"),
    [
        *((path, "since", "since cannot be") for path in ("/search", "/threads", "/lab", "/lab/latency")),
        *((path, "nonsense", "There is no argument") for path in ("/search", "/lab")),
        ("/search", "sort", "sort cannot be"),
        ("/search", "source", "source cannot be"),
        ("/search", "machine", "No machine is named"),
        ("/search", "thread_id", "No thread has the id"),
        ("/search", "context_events", "context_events must be"),
        ("/search", "repo", "repo goes with"),
    ],
)
def test_a_bad_filter_in_the_address_is_explained_beside_its_field(server, path, name, reason):
    reply = server.request(f"{path}?q=walrus&{name}=%3Cbanana%3E")
    [label] = [label for label in re.findall(r"<label>.*?</label>", reply.text, re.DOTALL) if "alert" in label]
    assert reply.status == 400
    assert f'name="{name}"' in label
    assert 'value="&lt;banana&gt;"' in label
    assert reason in label
    assert 'value="walrus"' in reply.text
    assert "<banana>" not in reply.text


@pytest.mark.parametrize("path", ["/search", "/lab"])
def test_a_refused_query_is_kept_in_its_box(server, path):
    reply = server.request(f"{path}?q={'x' * 5000}")
    assert reply.status == 400
    assert f'value="{"x" * 5000}"' in reply.text
    assert "query is longer than the limit" in reply.text


def test_no_token_opens_it(server):
    token = server.machine.json("token", "create", "helper", "--role", "maintainer")["token"]
    assert {server.request(path, headers={"Authorization": f"Bearer {token}"}).status for path in PAGES} == {403}


@pytest.mark.parametrize("query", ["walrus+checkout", "walrus+in+May+2026", "alru&match=substring"])
def test_the_signs_add_up_to_the_scores_of_the_real_search(server, query):
    results = server.request(f"/api/search?query={query}").json["results"]
    articles = server.request(f"/lab?q={query}").text.split("<article")[1:]
    assert len(articles) == 2
    for result, article in zip(results, articles, strict=True):
        *points, score = map(float, figures(article))
        assert result["thread_id"] in article
        assert score == pytest.approx(result["score"], abs=0.001)
        assert sum(points) == pytest.approx(score, abs=0.004)
        assert "May" in query or "A date or id" not in article


def test_it_names_the_sign_that_decided_and_masks_the_text(server):
    page = server.request("/lab?q=walrus+checkout").text
    assert ["Both said and done" in article for article in page.split("<article")[1:]] == [True, False]
    assert SECRET not in page
    assert "<b>[masked]" not in page


@pytest.mark.parametrize("query", ["NOT+seal", "%3F%3F", "zzzzzz&source=codex"])
def test_a_query_that_ranks_nothing_is_still_answered(server, query):
    assert server.request(f"/lab?q={query}").status == 200


def test_latency_has_each_stage_cold_and_warm(server):
    page = server.request("/lab/latency?q=walrus").text
    assert {"Reading the word index", "Ranking threads", "Total"} <= set(re.findall('"row">(.*?)<', page))
    *cold, total = (float(figure.replace(",", "")) for figure in figures(page)[::2])
    assert total > 0
    assert sum(cold) == pytest.approx(total, abs=1)


def test_runs_are_kept_once_and_compared(server):
    refused = post(server, id=uuid4(), name="typed")
    assert "There is no file" in refused.text
    assert 'value="typed"' in refused.text

    first = uuid4()
    write(server, "questions.jsonl", json.dumps({"query": "walrus checkout", "expected": "talked"}))
    assert post(server, id=first, name="before").status == 302
    write(server, "questions.jsonl", json.dumps({"query": "walrus checkout", "expected": "worked"}))
    post(server, id=first, name="before")
    post(server, id=uuid4(), name="after", is_words_only="on")
    page = server.request("/lab/eval").text
    assert re.findall('<th class="run">(.*?)<', page) == ["before", "after"]
    assert figures(page)[:2] == ["0.000", "1.000"]
    assert figures(page)[-2:] == ["#2", "#1"]
    assert 'aria-label="better"' in page

    post(server, id=first, remove="true")
    assert re.findall('<th class="run">(.*?)<', server.request("/lab/eval").text) == ["after"]
