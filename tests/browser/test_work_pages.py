import pytest
from playwright.sync_api import expect

from tests.machine import Machine
from tests.repository import Repository
from tests.retrieval.work.test_work import talk
from tests.server import eventually, serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("home"))
    shop = Repository(machine, "shop")
    shop.commit("Round tax once", "2026-03-03T09:10:00", "tax.py")
    talk(machine, "tax1", "2026-03-02T09:00:00", "Tax <b>rounding</b> is off", "tax.py", cwd=shop.path)
    talk(machine, "tax2", "2026-03-03T09:00:00", "I'll call the auditor tomorrow.", "tax.py", cwd=shop.path)
    talk(machine, "dark", "2026-03-04T09:00:00", "Add a dark theme", "theme.css", cwd=shop.path)
    assert machine.start("work", "watch", shop.path, "--git").wait() == 0
    with serving(machine) as server:
        eventually(lambda: sum(stream["commits"] for stream in server.request("/api/workstreams").json["workstreams"]))
        yield server


@pytest.mark.covers("/workstreams", "/workstreams/<id>", "/workstreams/<id>/handoff")
def test_streams_are_drawn_searched_and_corrected(page):
    page.goto("/workstreams")
    expect(page.locator(".lane a[data-stop]")).to_have_text(["Add a dark theme", "Tax <b>rounding</b> is off"])
    expect(page.locator(".lane rect")).to_have_count(3)
    page.get_by_label("Search workstreams").fill("auditor")
    page.keyboard.press("Enter")
    page.wait_for_url("**/*q=auditor")
    page.locator(".lane a[data-stop]").click()
    expect(page.locator(".history > li").first).to_contain_text("Round tax once")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download it").click()
    assert "Open commitments" in download.value.path().read_text()
    page.get_by_role("button", name="Split from here").click()
    expect(page.locator(".history > li")).to_have_count(1)
    page.get_by_text("Rename, merge or archive").click()
    page.get_by_label("Another stream").select_option(label="Tax <b>rounding</b> is off")
    page.get_by_role("button", name="Merge it into this").click()
    expect(page.locator(".history > li")).to_have_count(2)


@pytest.mark.covers("/commitments/<id>")
def test_what_is_due_is_on_the_home_page_and_can_be_settled(page, server):
    eventually(lambda: "Importing" not in server.request("/").text)
    page.goto("/")
    expect(page.locator(".commitment")).to_contain_text("due 2026-03-04")
    for button, state in (("Done", "done"), ("Reopen", "open")):
        page.get_by_role("button", name=button).click()
        expect(page.locator(f".commitment.{state}")).to_be_visible()
        assert server.request("/api/commitments?all=true").json["commitments"][0]["state"] == state
    page.get_by_role("link", name="prompt of 2026-03-03").click()
    expect(page.locator(".chosen")).to_contain_text("call the auditor")


def test_checkpoints_and_corrections_are_in_the_admin_with_secrets_masked(server):
    server.machine.run("work", "checkpoint", 'The login has password="correcthorse"', "--project", "/srv/notes")
    stream = server.machine.json("work", "--project", "/srv/notes")["workstream"]
    server.machine.run("work", "rename", stream["id"], "Staging login")
    activities = server.request("/admin/conversations/writtenactivity/").text
    assert "The login has" in activities
    assert "correcthorse" not in activities
    assert "Staging login" in server.request("/admin/conversations/streamcorrection/").text
