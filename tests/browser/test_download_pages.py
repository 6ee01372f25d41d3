import pytest
from playwright.sync_api import expect


def open_export(page, server, name):
    page.set_content(server.request(f"/export/{name}?format=html").text)


def test_exported_hostile_text_is_only_text(page, server):
    open_export(page, server, "hostile")
    expect(page.locator(".prompt")).to_contain_text('<script>document.title="ran"</script>')
    expect(page.locator("script, img, [style], [href^='javascript']")).to_have_count(0)
    expect(page.locator("main")).to_have_css("display", "grid")


def test_an_export_holds_its_images_and_whole_outputs(page, server):
    open_export(page, server, "shop")
    expect(page.locator(".prompt img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".work")).to_contain_text("filler finish")


@pytest.mark.covers("/export/<thread_id>")
def test_each_format_downloads(page):
    page.goto("/archive/shop")
    page.locator("summary", has_text="Export").click()
    for link, suffix in {"Markdown": ".md", "HTML": ".html", "JSON": ".json", "The original": ".jsonl"}.items():
        with page.expect_download() as started:
            page.get_by_role("link", name=link).click()
        assert started.value.suggested_filename.endswith(suffix)
        assert "Fix the walrus checkout" in started.value.path().read_text()
