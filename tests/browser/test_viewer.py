import re

import pytest
from playwright.sync_api import expect

from tests.browser.history import TYPED
from tests.machine import append
from tests.server import eventually
from tests.transcripts import Claude


def type_into_focused_search(page, text):
    """All at once: htmx logs an error when a later key makes it abandon a request."""
    expect(page.locator("[type=search]:focus")).to_be_visible()
    page.keyboard.insert_text(text)


@pytest.mark.covers("/", "/threads")
def test_home_leads_to_a_projects_threads_and_to_search(page):
    page.goto("/")
    page.get_by_role("link", name="api", exact=True).click()
    page.get_by_role("link", name="All threads").click()
    expect(page.locator(".result h2")).to_have_text(["Rate-limit the narwhal endpoint"])
    page.goto("/")
    type_into_focused_search(page, "walrus")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text(["walrus"])


def test_a_bad_filter_in_the_address_can_be_put_right(page):
    page.goto("/threads?since=banana")
    field = page.locator("[name=since]")
    expect(page.locator("label", has=field)).to_contain_text("since cannot be 'banana'")
    page.faults[:] = [fault for fault in page.faults if "400" not in fault]
    field.fill("2020-01")
    field.press("Enter")
    expect(page.locator(".result").first).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.covers("/search")
def test_results_come_as_you_type_filters_stay_in_the_url_and_a_hit_opens_at_its_event(page):
    page.goto("/search")
    type_into_focused_search(page, "suspect")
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
    expect(page.locator(".chosen mark")).to_have_text("suspect")


@pytest.mark.covers(
    "/archive/<thread_id>",
    "/archive/<thread_id>/files",
    "/archive/<thread_id>/changes",
    "/archive/<thread_id>/changes/<key>",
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
    page.go_back()
    page.get_by_role("link", name="All changes, by file").click()
    page.wait_for_load_state()  # A fold that opens before the scripts have run stays empty.
    expect(page.locator(".changed summary")).to_have_text("cart.py 1 change +1 −1")
    page.locator(".changed summary").click()
    expect(page.locator(".added .mi")).to_have_text("1")


@pytest.mark.covers("/archive/<thread_id>/steps")
def test_a_turn_counts_its_work_pairs_calls_with_outputs_and_steps_through_failures(page):
    page.goto("/archive/busy")
    assert page.locator(".prompt .body").first.inner_text() == TYPED
    expect(page.locator(".work > summary")).to_have_text("2 commands 1 failed 4.0 s")
    expect(page.locator(".reply").first).to_contain_text("The build is broken.")
    page.keyboard.type("jj")
    expect(page.locator(".work > summary")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".step > summary")).to_have_text(["$ make lint ✓ 3.0 s", "$ make build failed 1.0 s"])
    expect(page.locator(".step .output")).to_have_text(["all tidy", "no rule to build"])
    for count, command in (("1 of 2", "make build"), ("2 of 2", "make deploy"), ("1 of 2", "make build")):
        page.keyboard.press("f")
        expect(page.locator("#failures output")).to_have_text(f"{count} failed")
        expect(page.locator(".chosen .subject")).to_have_text(command)
    page.get_by_label("Find in this thread").fill("QUAGMIRE")
    page.keyboard.press("Enter")
    expect(page.locator(".chosen mark")).to_be_in_viewport()


def test_the_readers_place_survives_a_visit_to_a_sub_agent_and_a_note(page):
    page.goto("/archive/busy")
    page.get_by_role("link", name="Ask for help").click()
    expect(page.locator(".chosen")).to_contain_text("Ask for help")
    page.get_by_text("1 tool call").click()
    link = page.locator(".started a")
    top = link.bounding_box()["y"]
    link.click()
    expect(page.locator(".reply")).to_contain_text("Surveyed.")
    page.go_back()
    eventually(lambda: abs(link.bounding_box()["y"] - top) < 2)
    page.get_by_text("Add a note").click()
    page.get_by_label("Note", exact=True).fill("Bring galoshes")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".note")).to_contain_text("Bring galoshes")
    eventually(lambda: abs(link.bounding_box()["y"] - top) < 2)
    link.click()
    page.get_by_role("link", name="this call").click()
    expect(page.locator(".chosen .body").first).to_contain_text("Survey the yard")
    page.goto("/search?q=galoshes")
    page.locator(".hit").first.click()
    expect(page.locator(".note")).to_be_in_viewport()


@pytest.mark.covers("/archive/<thread_id>/events", "/archive/<thread_id>/outline", "/archive/<thread_id>/find")
def test_a_long_thread_loads_a_window_and_any_event_can_be_reached(page):
    page.goto("/archive/long")
    expect(page.locator(".said")).to_have_count(90)
    page.get_by_role("button", name="More prompts").click()
    expect(page.locator("ol.index li")).to_have_count(250)
    page.locator(".said").last.focus()
    page.keyboard.press("j")
    expect(page.locator(":focus")).to_contain_text("message number 90.")
    expect(page.locator(".said")).to_have_count(180)
    page.get_by_label("Find in this thread").fill("message n")
    expect(page.locator("#find output")).to_have_text("500 events")
    page.get_by_label("Find in this thread").fill("number 44")
    page.locator("#found a", has_text="444").click()
    expect(page.locator("#find output")).to_have_text("6 of 11 events")
    page.get_by_label("Previous match").click()
    expect(page.locator(".chosen")).to_contain_text("message number 443.")
    expect(page.locator(".chosen mark")).to_be_in_viewport()
    expect(page.locator("#found a")).to_have_count(11)
    page.get_by_role("button", name="Show earlier events").click()
    expect(page.locator(".said").first).to_contain_text("message number 348.")
    expect(page.locator(".said", has_text="message number 438.")).to_be_in_viewport()
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_label("Jump to the end").click()
    expect(page.get_by_text("message number 499.")).to_be_in_viewport()
    page.get_by_role("button", name="Outline").click()
    page.mouse.click(5, 150)
    expect(page.locator("#about")).to_be_hidden()
    page.get_by_role("button", name="Outline").click()
    page.get_by_role("link", name="message number 2.").click()
    expect(page.locator(".chosen")).to_contain_text("message number 2.")
    page.goto("/archive/long#e40000")
    expect(page.locator(".chosen")).to_contain_text("message number 397.")


@pytest.mark.covers("/archive/<thread_id>/totals")
def test_new_events_arrive_live_and_a_rewrite_shows_as_a_revision(page, server):
    transcript = Claude("live", cwd="/srv/live").user("are you there")
    path = transcript.save(server.machine)
    page.goto("/search")
    eventually(lambda: "live" in server.found("%22are+you+there%22"))
    page.goto("/archive/live")
    append(path, bytes(transcript.reply("here I am"))[path.stat().st_size :])
    expect(page.locator(".reply")).to_contain_text("here I am")
    page.route("**/totals?*", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    transcript.tool("Bash", {"command": "false"}, failed=True).reply("that failed").chat("again", "done")
    append(path, bytes(transcript)[path.stat().st_size :])
    page.unroute("**/totals?*")
    expect(page.locator("#event-count")).to_have_text("7 events")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.faults[:] = [fault for fault in page.faults if "ERR_FAILED" not in fault]
    page.locator(".work > summary").click()
    expect(page.locator(":is(.said, .remark) > .body")).to_have_text(
        ["are you there", "here I am", "that failed", "again", "done"]
    )
    expect(page.locator("#outline li")).to_have_text(["are you there", "again"])
    expect(page.locator("#failures output")).to_have_text("1 failed")
    Claude("live", cwd="/srv/live").user("are you there").reply("rewritten").save(server.machine)
    eventually(lambda: server.found("rewritten"))
    page.reload()
    expect(page.locator(".past").first).to_contain_text("earlier revision")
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
