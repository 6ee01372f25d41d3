import pytest
from playwright.sync_api import expect

from tests.machine import Machine
from tests.ops.auth.test_oauth import Assistant
from tests.server import serving
from tests.transcripts import Claude

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("home"))
    Claude("queue").chat("which queue?", "RabbitMQ it is.").save(machine)
    assert machine.start("ingest").wait() == 0
    with serving(machine, "--oauth") as server:
        yield server


@pytest.fixture
def thread(server):
    return server.machine.thread("queue")["thread_id"]


@pytest.mark.covers("/notes/<id>", "/handoff/<id>")
def test_a_thread_takes_notes_and_hands_off(page, server, thread):
    page.goto(f"/archive/{thread}")
    page.get_by_text("Add a note").click()
    page.get_by_label("Note", exact=True).fill(f"Ask ops {HOSTILE}")
    page.get_by_label("A new title").fill("Choosing a queue")
    page.get_by_label("Tags").fill("infra, Q3")
    page.get_by_label("Text files").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"minutes"})
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="☆ Star").click()
    page.get_by_role("button", name="Remove the tag q3").click()
    expect(page.locator("main > header")).to_contain_text(["Choosing a queue"])
    expect(page.locator(".note")).to_contain_text(f"Ask ops {HOSTILE}")
    saved = server.machine.json("note", thread)
    assert (saved["thread"]["tags"], saved["thread"]["starred"]) == (["infra"], True)
    assert saved["notes"][0]["attachments"] == [{"name": "a.txt", "text": "minutes"}]

    packet = server.machine.run("handoff", thread).out
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.wait_for_load_state()  # The button needs its script.
    page.get_by_text("Carry on").click()
    expect(page.locator(".resume")).to_have_text("cd /srv/shop && claude --resume queue")
    page.get_by_role("button", name="Copy the handoff").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == packet
    with page.expect_download() as download:
        page.get_by_role("link", name="Download it").click()
    assert download.value.path().read_text() == packet
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator(".note")).to_have_count(0)


@pytest.mark.covers("/memory", "/memory/<id>")
def test_memory_is_written_from_a_message_linked_drawn_and_settled(page, server, thread):
    machine = server.machine
    outage = machine.json("memory", "add", "incident", f"Lost orders {HOSTILE}", "--project", "/srv/shop")["id"]
    page.goto(f"/archive/{thread}")
    page.locator(".reply").get_by_role("link", name="Remember").click()
    page.get_by_label("Title").fill("Use RabbitMQ")
    page.get_by_role("button", name="Remember").click()
    expect(page.locator("blockquote")).to_have_text("RabbitMQ it is.")
    name = page.url.rpartition("/")[2]
    page.get_by_label("Relation").select_option("caused_by")
    page.get_by_role("button", name="Link", exact=True).click()

    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Title").fill("Use RabbitMQ 4")
    machine.run("memory", "edit", name, "--if-version", 1, "--title", "Use Rabbit")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".sides > div")).to_contain_text(["Use Rabbit", "Use RabbitMQ 4"])
    page.get_by_role("button", name="Accept the edit").click()
    expect(page.locator("h1")).to_have_text("Use RabbitMQ 4")

    page.goto("/memory")
    page.get_by_label("Search memory").fill("rabbitmq")
    expect(page.locator(".brief")).to_contain_text(["Why: text: rabbitmq", f"Why: link: {name} caused_by this"])
    for tab, title in (("Decisions", "Use RabbitMQ 4"), ("Incidents", f"Lost orders {HOSTILE}")):
        page.get_by_role("link", name=tab).click()
        expect(page.locator(".history h2")).to_have_text(title)
    page.get_by_role("link", name="Graph").click()
    expect(page.locator(".graph .relation")).to_have_text("is caused by")
    page.locator(".graph .incident circle").click()
    page.get_by_role("button", name="Deprecate").click()
    expect(page.locator(".facts")).to_contain_text("deprecated")
    assert machine.json("memory", "show", outage)["state"] == "deprecated"


def test_editing_a_title_keeps_the_secret_in_a_body_that_was_left_alone(page, server):
    machine = server.machine
    body = "DB_PASSWORD=Xk9vLq27mZpW4\nAsk ops first"
    name = machine.json("memory", "add", "entity", "The database", "--body", body, "--project", "/srv/shop")["id"]
    page.goto(f"/memory/{name}")
    page.get_by_text("Edit", exact=True).click()
    expect(page.get_by_label("Body")).to_have_value("DB_PASSWORD=[masked]\nAsk ops first")
    page.get_by_label("Title").fill("The orders database")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("h1")).to_have_text("The orders database")
    assert machine.json("memory", "export", "--reveal")["entries"][-1]["body"]["body"] == body


@pytest.mark.covers("/consent/<key>")
def test_consent_sends_the_browser_back_with_a_code(page, server):
    """To another origin, since that is what the page's content security policy could forbid."""
    back = f"http://localhost:{server.port}/api/health"
    assistant = Assistant(server, back)
    page.goto(assistant.http.get(assistant.url()).headers["Location"])
    expect(page.locator("main b")).to_have_text(f"localhost:{server.port}")
    page.get_by_label("Only these projects").fill("shpo")
    page.get_by_role("button", name="Allow").click()
    expect(page.get_by_role("alert")).to_contain_text("No project is named")
    page.get_by_label("Only these projects").fill("shop")
    page.get_by_role("button", name="Allow").click()
    page.wait_for_url(f"{back}?*")
    assert assistant.is_in(assistant.exchange(page.url.partition("code=")[2]))
    assert server.machine.json("token")["tokens"][0]["projects"] == ["/srv/shop"]


@pytest.mark.covers("/suggestions")
def test_suggestions_are_edited_accepted_and_dismissed(page, server):
    transcript = Claude("habits", cwd="/srv/blog")
    transcript.chat("never publish drafts with <b>tags</b>", "No.", "always resize photos", "Yes.").save(server.machine)
    server.machine.ingest()
    page.goto("/memory?view=suggestions&project=/srv/no-history")
    page.get_by_label("Project").select_option("/srv/blog")
    photos = page.locator("article", has_text="Always resize photos")
    photos.get_by_text("Edit the wording").click()
    photos.get_by_label("Title").fill("Resize photos to 1200 px")
    photos.get_by_role("button", name="Accept").click()
    expect(page.locator("pre")).to_contain_text("- Resize photos to 1200 px")
    expect(page.locator("article h2")).to_have_text("Never publish drafts with <b>tags</b>")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("heading", name="No suggestions")).to_be_visible()
