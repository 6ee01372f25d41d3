import pytest
from playwright.sync_api import expect


@pytest.mark.covers(
    "/admin/",
    "/admin/conversations/event/",
    "/admin/conversations/event/<object_id>/raw/",
    "/admin/conversations/event/<path:object_id>/change/",
)
def test_an_event_is_found_and_its_raw_record_is_one_click_away(page):
    page.goto("/admin/")
    page.get_by_role("link", name="Events").click()
    page.locator("#searchbar").fill("walrus")
    page.keyboard.press("Enter")
    expect(page.locator("#result_list tbody tr")).to_have_count(1)
    page.locator("#changelist-filter").get_by_role("link", name="user", exact=True).click()
    page.get_by_role("link", name="Raw").click()
    expect(page.locator("pre")).to_contain_text('"uuid": "shop-0"')
    page.get_by_role("link", name="Event", exact=True).click()
    expect(page.locator(".fields")).to_contain_text("Fix the walrus checkout")
