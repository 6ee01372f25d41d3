"""The health page of an archive that has too many source files to look at on each visit."""

import pytest
from playwright.sync_api import expect

from ops.health import surveys
from tests.machine import scratch_machine
from tests.server import serving
from tests.transcripts import Claude


@pytest.fixture(scope="module")
def server():
    with scratch_machine() as machine:
        Claude("first").user("hello").save(machine)
        assert machine.start("ingest").wait() == 0
        assert machine.start("sources", "disable", "claude-code").wait() == 0  # Its files are still counted.
        for number in range(surveys.MANY_FILES):
            Claude(f"s{number}").user("hello").save(machine)
        with serving(machine) as server:
            yield server


def test_compare_again_finds_a_new_file(page, server):
    assert "1,001" in server.request("/health/coverage").text
    Claude("new").user("hello").save(server.machine)
    page.goto("/health")
    again = page.get_by_role("button", name="Compare again")
    expect(again).to_be_visible()
    expect(page.get_by_role("cell", name="1,001")).to_be_visible()
    again.click()
    expect(page.get_by_role("cell", name="1,002")).to_be_visible()
    expect(page.get_by_role("heading", name="Sources")).to_have_count(1)
