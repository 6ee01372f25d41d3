import pytest
from playwright.sync_api import expect


@pytest.mark.covers("/stats", "/stats/model/<model>", "/stats/threads")
def test_stats_lead_to_a_model_and_to_a_days_threads(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/stats")
    expect(page.get_by_text("an estimate at list prices")).to_be_visible()
    expect(page.locator("html")).to_have_js_property("scrollWidth", 390)
    page.get_by_role("link", name="gpt-5.4").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("gpt-5.4 All time")
    expect(page.locator(".totals dd")).to_have_text(["$0.01", "20", "500", "30", "0"])
    page.get_by_role("link", name="2026-04-01: 1 thread").press("Enter")
    expect(page.get_by_role("row", name="narwhal")).to_contain_text("$0.01")
    expect(page.locator("html")).to_have_js_property("scrollWidth", 390)


@pytest.mark.covers("/stats")
def test_filters_narrow_the_figures(page):
    page.goto("/stats")
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Source").fill("codex")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".totals dd").nth(2)).to_have_text("500")


@pytest.mark.parametrize(("name", "good"), [("source", "codex"), ("since", "2026-04")])
def test_a_refused_filter_is_explained_beside_its_field(page, name, good):
    page.goto("/stats/threads?only_model=gpt-5.4&model=gpt")
    field = page.locator(f"[name={name}]")
    field.fill("banana")
    field.press("Enter")
    expect(page.locator("label", has=field)).to_contain_text(f"{name} cannot be 'banana'")
    expect(field).to_have_value("banana")
    page.faults[:] = [fault for fault in page.faults if "400" not in fault]
    field.fill(good)
    field.press("Enter")
    expect(page.get_by_role("row", name="narwhal")).to_contain_text("$0.01")
    assert "only_model=gpt-5.4" in page.url
    assert "&model=gpt" in page.url


def test_the_top_bar_returns_to_the_chosen_period(page):
    stats = page.get_by_label("Pages").get_by_role("link", name="Stats")
    heading = page.get_by_role("heading", level=1)
    page.goto("/stats/threads?since=2026-04&until=2026-04")
    page.goto("/threads")
    stats.click()
    page.wait_for_load_state()
    expect(heading).to_contain_text("April 2026")
    page.get_by_role("link", name="All time").click()
    page.wait_for_load_state()
    stats.click()
    expect(heading).to_contain_text("All time")


@pytest.mark.covers("/stats/thread/<thread_id>")
def test_a_threads_fold_shows_its_tokens(page):
    page.goto("/archive/api")
    page.get_by_text("Tokens and cost").click()
    expect(page.get_by_role("row", name="Output")).to_contain_text("500")
