from playwright.sync_api import expect

from tests.machine import append, scratch_machine
from tests.server import serving
from tests.transcripts import Claude


def copied(page, place):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    place.get_by_role("button", name="Copy").click()
    expect(place.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_a_found_command_has_its_outcome_and_can_be_copied(page):
    page.goto("/search?q=make+test&commands=true")
    expect(page.locator(".run .outcome")).to_have_text("Worked")
    assert copied(page, page.locator(".run")) == "make test"


def test_a_command_among_a_threads_passages_has_its_outcome_and_can_be_copied(page):
    page.goto("/search?q=make+test")
    command = page.locator(".result", has_text="Fix the walrus checkout").locator(".ran")
    expect(command.locator(".outcome")).to_have_text("Worked")
    assert copied(page, command) == "make test"


def test_a_sub_agent_is_listed_under_its_parent(page):
    page.goto("/search?q=%22Look+at+the+cart%22")
    expect(page.locator(".result h2")).to_have_text(["Fix the walrus checkout", "Look at the cart"])
    expect(page.locator(".nested h2")).to_have_text("Look at the cart")


def test_history_is_safe_only_once_it_is_backed_up_and_drilled_and_a_notice_can_be_dismissed(page):
    with scratch_machine() as machine:
        path = Claude("odd").user("walrus").save(machine)
        append(path, b'{"type": "user", "message": {"content": "cut off\n')
        machine.ingest()
        with serving(machine) as server:
            page.goto(f"{server.url}/health?key={server.key}")
            expect(page.locator(".verdict")).to_have_text("No. It has no backup.")
            export = copied(page, page.locator(".notice")).split()
            assert machine.run(*export[1:]).out == path.read_text()
            page.get_by_role("button", name="Dismiss").click()
            expect(page.locator(".notice")).to_have_count(0)

            machine.run("backup", machine.home / "disk")
            page.reload()
            expect(page.locator(".safeguards .failed", has_text="Drilled")).to_contain_text("threadark drill /")
            machine.run("nightly")
            page.reload()
            expect(page.locator(".verdict")).to_contain_text("Only while this disk lasts.")
            page.wait_for_load_state("networkidle")
