import re

import pytest
from playwright.sync_api import expect

from tests.machine import append
from tests.server import eventually
from tests.transcripts import Claude

expect.set_options(timeout=30_000)


@pytest.mark.covers("/", "/threads")
def test_home_leads_to_a_projects_threads_and_to_search(page):
    page.goto("/")
    page.get_by_role("link", name="api", exact=True).click()
    page.get_by_role("link", name="All threads").click()
    expect(page.locator(".result h2")).to_have_text(["Rate-limit the narwhal endpoint"])
    page.goto("/")
    page.keyboard.type("walrus\n")
    expect(page.locator("mark")).to_have_text(["walrus"])


@pytest.mark.covers("/search")
def test_results_come_as_you_type_filters_stay_in_the_url_and_a_hit_opens_at_its_event(page):
    page.goto("/search")
    page.keyboard.type("suspect")
    expect(page.locator("mark")).to_have_text(["suspect"])
    page.get_by_text("Filters").click()
    page.get_by_label("Kind").select_option("thinking")
    expect(page).to_have_url(re.compile(r"/search\?q=suspect&content_type=thinking$"))
    page.reload()
    expect(page.get_by_label("Kind")).to_have_value("thinking")
    for key in ("/", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".chosen .body")).to_be_visible()
    expect(page.locator(".chosen .body")).to_have_text("The cart is suspect.")


@pytest.mark.covers(
    "/archive/<thread_id>",
    "/archive/<thread_id>/files",
    "/archive/<thread_id>/event/<number>",
    "/archive/<thread_id>/event/<number>/image/<position>",
)
def test_a_thread_shows_markdown_code_diffs_images_files_and_relatives(page):
    page.goto("/archive/shop")
    expect(page.locator(".reply strong")).to_have_text("fixed")
    expect(page.locator(".reply .k").first).to_have_text("def")
    expect(page.locator(".prompt img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".added")).to_be_hidden()
    page.get_by_text("Files touched").click()
    page.get_by_role("link", name="cart.py edit ×1").click()
    expect(page.locator(".added")).to_be_visible()
    expect(page.locator(".removed")).to_have_text("-total = 0")
    page.locator(".step summary").last.click()
    page.get_by_role("button", name="Show the other").click()
    expect(page.locator(".step .body").last).to_contain_text("finish")
    page.get_by_text("Sub-agents (1)").click()
    page.get_by_role("link", name="Look at the cart").click()
    expect(page.locator("main > header")).to_contain_text("A sub-agent of Fix the walrus checkout")


@pytest.mark.covers("/archive/<thread_id>/events", "/archive/<thread_id>/outline", "/archive/<thread_id>/find")
def test_a_long_thread_loads_a_window_and_any_event_can_be_reached(page):
    page.goto("/archive/long")
    expect(page.locator(".said")).to_have_count(120)
    page.get_by_role("button", name="More prompts").click()
    expect(page.locator("ol.index li")).to_have_count(250)
    page.locator(".said").last.scroll_into_view_if_needed()
    page.mouse.wheel(0, 400)
    expect(page.locator(".said")).to_have_count(240)
    page.get_by_label("Find in this thread").fill("number 444.")
    page.locator("#found a").click()
    expect(page.locator(".chosen")).to_be_in_viewport()
    expect(page.locator(".chosen")).to_contain_text("message number 444.")
    page.get_by_role("button", name="Show earlier events").click()
    expect(page.locator(".said").first).to_contain_text("message number 314.")
    page.goto("/archive/long#e40000")
    expect(page.locator(".chosen")).to_contain_text("message number 397.")


def test_new_events_arrive_live_and_a_rewrite_shows_as_a_revision(page, server):
    transcript = Claude("live", cwd="/srv/live").user("are you there")
    path = transcript.save(server.machine)
    page.goto("/search")
    eventually(lambda: "live" in server.found("%22are+you+there%22"))
    page.goto("/archive/live")
    append(path, bytes(transcript.reply("here I am"))[path.stat().st_size :])
    expect(page.locator(".reply")).to_contain_text("here I am")
    Claude("live", cwd="/srv/live").user("are you there").reply("rewritten").save(server.machine)
    eventually(lambda: server.found("rewritten"))
    page.reload()
    expect(page.locator(".past")).to_contain_text("earlier revision")
    expect(page.get_by_text("Revisions (2)")).to_be_visible()


def test_pasted_html_and_remote_images_stay_text(page):
    for path in ("/", "/search?q=script", "/archive/hostile"):
        page.goto(path)
        assert page.title() != "ran"
        expect(page.locator("main :is(script, img, [style], a[href^='javascript'])")).to_have_count(0)
    expect(page.locator(".reply")).to_contain_text('<script>document.title="ran"</script>')
    expect(page.locator(".reply")).to_contain_text("![remote](http://example.invalid/b.png)")


@pytest.mark.covers("/upload", "/health", "/health/coverage")
def test_an_upload_shows_its_outcome_and_a_failed_one_reaches_the_health_page(page):
    for name, content, outcome in (
        ("notes.md", b"# Dugong", "Added 1 thread"),
        ("odd.bin", b"\0\1", "holds nothing in a format"),
    ):
        page.goto("/upload")
        page.get_by_label("Drop a ZIP").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
        expect(page.locator(".rows li", has_text=name)).to_contain_text(outcome)
    page.goto("/health")
    expect(page.locator(".problem")).to_contain_text("odd.bin was set aside")
    expect(page.locator("tr", has_text="codex").locator("td").first).to_have_text("1")


@pytest.mark.parametrize("path", ["/", "/search?q=walrus&since=2020-01-01", "/archive/shop#e500", "/health", "/upload"])
def test_no_page_scrolls_sideways_in_a_narrow_window(page, path):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(path)
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360)
