import pytest
from playwright.sync_api import expect

from tests.repository import Repository
from tests.server import eventually
from tests.transcripts import Claude

TAX = "def tax_of(amount):\n    return round_half_even(amount * TAX_RATE)\n"


@pytest.mark.covers("/projects", "/projects/overview", "/files", "/files/history", "/files/blame")
def test_a_project_leads_to_a_files_sessions_in_every_worktree_and_to_its_blame(page, server):
    machine = server.machine
    repository = Repository(machine, "till")
    machine.write("till/tax.py", TAX)
    repository.commit("Add tax", "2026-03-05T10:00:00")
    top = machine.home / "till"
    write = {"file_path": "tax.py", "content": TAX}
    edit = {"file_path": "tax.py", "old_string": "a", "new_string": "b"}
    Claude("taxer", "2026-03-01T10:00:00", str(top)).user("Round the levy").tool("Write", write).save(machine)
    Claude("fumbler", "2026-03-02T10:00:00", str(top)).user("Fumble the levy").tool("Edit", edit, failed=True).save(
        machine
    )
    worktree = f"{top}/.claude/worktrees/rates"
    Claude("rater", "2026-03-03T10:00:00", worktree).user("Raise the levy").tool("Edit", edit).save(machine)
    eventually(lambda: {"taxer", "fumbler", "rater"} <= set(server.found("levy")))
    machine.run("memory", "add", "decision", "Tax is rounded once", "--project", top)

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/projects")
    page.get_by_role("link", name="till", exact=True).click()
    expect(page.locator(".card", has_text="Decisions")).to_contain_text("Tax is rounded once")
    expect(page.locator("tr", has_text="tax.py").locator("td")).to_have_text(["2", "2"])
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360)
    page.get_by_role("link", name="Recent edits").click()
    expect(page.locator(".result h2")).to_have_text(["Raise the levy", "Round the levy"])
    page.get_by_role("link", name="tax.py").first.click()
    expect(page.locator(".history h2")).to_have_text(["Raise the levy", "Round the levy"])
    page.get_by_role("link", name="Blame").click()
    expect(page.locator(".blamed a")).to_have_text(["Round the levy"])
    expect(page.locator(".blamed li")).to_have_text(TAX.splitlines())


def test_a_projects_cost_is_the_same_in_its_stats(page):
    page.goto("/projects")
    page.get_by_role("link", name="api", exact=True).click()
    page.wait_for_load_state()
    cost = page.locator("tfoot td").last.inner_text()
    page.get_by_role("link", name="Cost over time").click()
    expect(page.locator(".totals dd").first).to_have_text(cost)


def test_a_file_that_is_gone_has_no_blame_and_an_unknown_one_no_page(server):
    assert "not on this machine" in server.request("/files/blame?path=/srv/shop/cart.py").text
    assert server.request("/files/blame?path=/srv/shop/unknown.py").status == 404
    assert server.request("/projects/overview?project=/srv/unknown").status == 404
    assert server.request("/files?page=0").status == 422
