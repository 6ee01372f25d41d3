import pytest
from playwright.sync_api import expect


def turn_on_lab(server):
    path = server.machine.archive / "config.toml"
    path.touch()
    if "[lab]" not in path.read_text():
        path.write_text(f"{path.read_text()}\n[lab]\nenabled = true\n")


@pytest.mark.covers("/lab", "/lab/latency", "/lab/eval")
def test_a_run_leads_to_a_questions_ranking(page, server):
    turn_on_lab(server)
    (server.machine.archive / "questions.jsonl").write_text('{"query": "narwhal endpoint", "expected": "api"}')
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/threads")
    page.get_by_role("link", name="Lab", exact=True).click()
    page.get_by_role("link", name="Latency").click()
    page.get_by_role("link", name="Eval runs").click()
    page.get_by_label("Name").fill("first")
    page.get_by_label("Name").press("Enter")
    expect(page.get_by_role("row", name="narwhal endpoint")).to_contain_text("#1")
    page.get_by_role("link", name="narwhal endpoint").press("Enter")
    expect(page.get_by_role("row", name="Score")).to_contain_text("1.000")
    expect(page.locator("html")).to_have_js_property("scrollWidth", 390)
