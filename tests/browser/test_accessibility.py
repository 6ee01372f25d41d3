"""Runs axe on every kind of page that links lead to, so that a new page is checked unasked."""

from urllib.parse import parse_qs, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve
from playwright.sync_api import expect

from tests.browser.history import write_history
from tests.browser.test_lab_pages import turn_on_lab
from tests.machine import scratch_machine
from tests.server import serving

STARTS = ["/", "/search?q=walrus", "/archive/shop", "/lab?q=walrus", "/lab/latency", "/admin/"]
OPEN_FOLDS = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
# The admin's colours fade from one theme to the other, and axe must not measure them half-way.
NO_FADING = """() => {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("*, ::before, ::after { transition: none !important }");
    document.adoptedStyleSheets = [sheet];
}"""
LINKS = "[...document.querySelectorAll('a[href]')].map(link => new URL(link.getAttribute('href'), location).href)"
# Handing the whole result over to Python takes long.
VIOLATIONS = """async rules => (await axe.run(rules)).violations.flatMap(
    violation => violation.nodes.slice(0, 2).map(node => `${location} ${violation.id}: ${node.html.slice(0, 160)}`)
)"""
EVERY_RULE = {"resultTypes": ["violations"]}
# Only these depend on the theme or on the window's width.
RULES_OF_LOOKS = EVERY_RULE | {"runOnly": ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]}


@pytest.fixture(scope="module")
def server():
    """Its own archive, so that what is on each page does not depend on the tests before it."""
    with scratch_machine() as machine:
        write_history(machine)
        assert machine.start("ingest").wait() == 0
        assert machine.start("memory", "add", "decision", "Keep the walrus", "--thread", "shop").wait() == 0
        assert machine.start("note", "shop", "Worth rereading", "--tag", "billing").wait() == 0
        with serving(machine) as server:
            turn_on_lab(server)
            yield server


def kind_of(address):
    """Names a page's route and, where one route has several, its tab."""
    parts = urlsplit(address)
    match = resolve(parts.path, "archive_project.urls")
    if match.namespace == "admin":
        return "admin", match.url_name.rpartition("_")[2]  # Its tables all have the same templates.
    return match.route, *parse_qs(parts.query).get("view", [])


def is_page(server, address):
    reply = server.request(address)
    return b"<html" in reply.body[:200] and "Content-Disposition" not in reply.headers


def test_every_page_passes_axe_wide_and_light_and_narrow_and_dark(page, server):
    addresses = list(STARTS)
    kinds = set(map(kind_of, addresses))
    found = []
    for address in addresses:  # It grows as links are found.
        page.set_viewport_size({"width": 1280, "height": 800})
        page.emulate_media(color_scheme="light")
        page.goto(address)
        page.evaluate(OPEN_FOLDS)
        page.evaluate(NO_FADING)
        page.evaluate(Axe().axe_script)
        expect(page.locator(".htmx-request")).to_have_count(0)  # The page must not change while it is measured.
        found += page.evaluate(VIOLATIONS, EVERY_RULE)
        page.set_viewport_size({"width": 390, "height": 800})
        page.emulate_media(color_scheme="dark")
        found += page.evaluate(VIOLATIONS, RULES_OF_LOOKS)
        links = [link.removeprefix(server.url) for link in page.evaluate(LINKS) if link.startswith(server.url)]
        for link in links:
            if kind_of(link) not in kinds:
                kinds.add(kind_of(link))
                if is_page(server, link.partition("#")[0]):
                    addresses.append(link)
    assert len(addresses) > 20
    assert not found, "\n".join(found)
