"""Every figure of the stats page leads to the threads behind it."""

import re
from html import unescape

import pytest

from tests.machine import scratch_machine
from tests.retrieval.stats.test_stats import spend
from tests.server import serving
from tests.transcripts import Claude, Codex

OPUS = "claude-opus-4-5"
DOLLAR = 40_000  # of its output tokens
MARCH = "since=2026-03&until=2026-03"


@pytest.fixture(scope="module")
def server():
    with scratch_machine() as machine:
        machine.env["TZ"] = "UTC"
        spanning = spend(Claude("spanning", "2026-03-31T10:00:00"), OPUS, output=20 * DOLLAR)
        spend(spanning, OPUS, output=7 * DOLLAR).records[-1]["timestamp"] = "2026-04-01T10:00:00Z"
        spanning.save(machine)
        spend(Claude("dated", cwd="/srv/shop/below"), f"{OPUS}-20251101", output=30 * DOLLAR).save(machine)
        Codex("nameless", start="2026-03-02T12:00:00").user("Which model?").reply("Hi").tokens(5).save(machine)
        for number in range(1, 14):
            spend(Claude(f"p{number}", cwd=f"/srv/p{number}"), OPUS, output=number * DOLLAR).save(machine)
        Codex(start="2026-03-31T12:00:00").user("No counts").reply("Hi").save(machine)
        machine.ingest()
        machine.run("projects", "split", "/srv/shop/below")
        with serving(machine) as server:
            yield server


def links(server, address):
    found = re.findall(r'<a href="(/stats[^"]*)"[^>]*>([^<]+)</a>', server.request(address).text)
    return [(unescape(target), unescape(text)) for target, text in found]


def table(server, address):
    """Returns the cells of the total, and those of each thread."""
    rows = re.findall(r'(?s)<th scope="row">.*?</tr>', server.request(address).text)
    total, *threads = [re.findall(r"<td [^>]*>(.*?)</td>", row) for row in rows]
    return total, threads


def amount(cell):
    return float(re.sub(r"[^\d.]", "", cell) or 0)


@pytest.mark.parametrize("start", [f"/stats?{MARCH}", f"/stats/model/{OPUS}"])
def test_each_figure_is_the_sum_of_the_threads_that_it_leads_to(server, start):
    figures = [link for link in links(server, start) if re.fullmatch(r"\$?[\d,.]+\+?|unpriced", link[1])]
    assert len(figures) > 30
    for address, figure in figures:
        total, threads = table(server, address)
        assert figure in total, address
        column = total.index(figure)
        assert sum(amount(cells[column]) for cells in threads if len(cells) > 1) == amount(figure), address


def test_a_row_keeps_its_cost_and_the_month_when_it_is_opened(server):
    addresses = {text: address for address, text in links(server, f"/stats?{MARCH}")}
    for name, cost in {OPUS: "$111.00", "/srv/shop": "$20.00", "(unknown)": "unpriced"}.items():
        opened = server.request(addresses[name]).text
        assert re.search("<dd><a [^>]*>(.*?)</a>", opened)[1] == cost
        assert '<span class="period">March 2026' in opened
    _, threads = table(server, addresses["4 more"])
    assert [cells[0] for cells in threads] == ["$3.00", "$2.00", "$1.00", "unpriced"]


def test_a_month_has_only_its_part_of_a_thread(server):
    addresses = {text: address for address, text in links(server, "/stats/threads?only_project=/srv/shop")}
    _, threads = table(server, addresses["April 2026"])
    assert [cells[0] for cells in threads] == ["$7.00"]


def test_a_day_lists_as_many_threads_as_the_calendar_counts(server):
    address = re.search(r'<a href="([^"]+)">\s*<title>2026-03-31: 2 threads', server.request("/stats").text)[1]
    _, threads = table(server, address)
    assert [cells[0] for cells in threads] == ["$20.00", "No tokens counted"]


@pytest.mark.parametrize("query", ["only_day=soon", "order=moon", "more=day", "page=0", "x=1"])
def test_a_bad_address_is_refused(server, query):
    assert server.request(f"/stats/threads?{query}").status == 400
