import re
from datetime import datetime

import pytest
from genai_prices import Usage, calc_price

from tests.server import serving
from tests.transcripts import Claude, Codex

SECRET = "sk-ant-" + "A1b2" * 8


def spend(thread, model, sent=0, output=0, read=0, written=0):
    thread.user("Go on").reply("Done.", model=model).records[-1]["message"]["usage"] = {
        "input_tokens": sent,
        "output_tokens": output,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
    }
    return thread


def column(machine, name, *flags):
    return {row["key"]: row[name] for row in machine.json("stats", *flags)["rows"]}


def assert_agreement(machine, server):
    for by in ("day", "model", "project", "source"):
        document = machine.json("stats", "--by", by)
        assert server.request(f"/api/stats?by={by}").json == document
        for name, total in document["totals"].items():
            assert sum(row[name] or 0 for row in document["rows"]) == pytest.approx(total, abs=1e-4)
    cost, *counts = re.findall("<dd><a [^>]*>(.*?)</a>", server.request("/stats").text)
    assert counts == [f"{count:,}" for count in list(document["totals"].values())[:4]]
    assert cost.rstrip("+") == f"${document['totals']['cost_usd']:,.2f}"
    assert re.search("(?m)^Total.*", machine.run("stats").out)[0].split() == ["Total", *counts, cost]


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "claude-opus-4-6", "gemini-2.5-pro", "deepseek-chat"])
def test_a_sum_costs_what_its_replies_cost_one_by_one(machine, model):
    expected = 0
    for number, start in enumerate(["2026-03-01T10:00:00", "2026-03-01T20:00:00", "2026-09-01T10:00:00"]):
        thread = Claude(f"s{number}", start)
        for read in (150_000, 150_000, 197_000, 197_001):
            spend(thread, model, 1000, 500, read, 2000)
            # Its input count includes the cached tokens.
            usage = Usage(input_tokens=3000 + read, output_tokens=500, cache_read_tokens=read, cache_write_tokens=2000)
            at = datetime.fromisoformat(f"{start}Z")
            expected += calc_price(usage, model, genai_request_timestamp=at).total_price
        thread.save(machine)
    machine.ingest()
    assert machine.json("stats")["totals"]["cost_usd"] == pytest.approx(float(expected), abs=1e-6)


def test_unknown_models_filters_and_shared_history(machine):
    shop = spend(Claude("shop"), "anthropic/claude-sonnet-4-5", output=1_000_000)
    shop.save(machine)
    shop.fork("fork").save(machine)
    spend(Claude("odd", cwd=f"/srv/{SECRET}"), f"<b>/{SECRET}", sent=70).save(machine)
    Codex().turn("t").user("Hello").reply("Hi").tokens(500).save(machine)
    machine.ingest()
    costs = column(machine, "cost_usd", "--by", "model", "--source", "claude-code")
    assert costs == {"anthropic/claude-sonnet-4-5": 15, "<b>/[masked]": None}
    assert machine.json("stats", "--model", "<b>")["totals"]["cost_usd"] is None
    assert "70 tokens of unpriced models" in machine.run("stats").out
    assert column(machine, "input_tokens", "--by", "project", "--project", "api") == {"/srv/api": 20}
    with serving(machine) as server:
        assert_agreement(machine, server)
        assert ">$15.00</a></dd>" in server.request("/stats/model/anthropic/claude-sonnet-4-5").text
        assert ">unpriced</a></dd>" in server.request("/stats/model/%3Cb%3E%2F%5Bmasked%5D").text
        for path in ("/stats", "/stats/thread/odd"):
            assert not re.search(f"{SECRET}|<b>", server.request(path).text)
        folds = [server.request(f"/stats/thread/{name}").text for name in ("shop", "fork")]
        assert {("$15.00" in fold, "shares this" in fold) for fold in folds} == {(True, False), (False, True)}
        for path in ("/stats?since=soon", "/api/stats?by=moon", "/stats?source=none", "/stats?x=1"):
            assert server.request(path).status == 400
        for path in ("/stats/model/anthropic", "/stats/thread/none"):
            assert server.request(path).status == 404


def test_evening_work_lands_on_the_local_day_with_or_without_tokens(machine):
    machine.env["TZ"] = "America/Los_Angeles"
    Claude("winter", "2026-03-02T04:00:00").chat("Hello", "Hi").save(machine)
    Claude("summer", "2026-07-02T07:30:00").chat("Hello", "Hi").save(machine)
    Codex(start="2026-04-02T03:00:00").user("Hello").reply("Hi").save(machine)
    machine.ingest()
    assert column(machine, "output_tokens") == {"2026-03-01": 10, "2026-07-02": 10}
    assert column(machine, "output_tokens", "--until", "2026-03-01") == {"2026-03-01": 10}
    assert column(machine, "output_tokens", "--since", "2026-03-02") == {"2026-07-02": 10}
    with serving(machine) as server:
        assert re.findall(r"<title>([\d-]+): 1 thread, (\w+)", server.request("/stats").text) == [
            ("2026-03-01", "113"),
            ("2026-04-01", "no"),
            ("2026-07-02", "113"),
        ]
        assert "2026-03-01:" not in server.request("/stats?since=2026-03-02").text


def test_an_empty_archive(machine):
    assert machine.json("stats")["rows"] == []
    machine.run("stats", "--since", "soon", expect=2)
    with serving(machine) as server:
        assert "No token counts" in server.request("/stats").text


def test_page_api_and_verb_agree_on_the_samples(samples):
    samples.ingest()
    output = column(samples, "output_tokens", "--by", "source")
    assert (output["claude-code"], output["codex"]) == (290_093, 218_122)
    with serving(samples) as server:
        assert_agreement(samples, server)


def test_the_sums_follow_forks_rewrites_and_reindex(machine):
    """A period makes stats read each reply, and without one it reads their sums."""
    original = spend(spend(Claude("a"), "claude-opus-4-6", 10, 20), "claude-sonnet-4-5", 300_000, 40)
    steps = [original.fork("b"), original, spend(Claude("a"), "claude-opus-4-6", 5, 900), Codex().turn("t").tokens(7)]
    for transcript in steps:
        transcript.save(machine)
        machine.ingest()
        summed = machine.json("stats", "--by", "model")
        assert summed == machine.json("stats", "--by", "model", "--since", "2020-01-01")
    machine.run("reindex")
    assert machine.json("stats", "--by", "model") == summed
    assert summed["totals"]["output_tokens"] == 900 + 40 + 7
