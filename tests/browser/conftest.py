"""Real Chromium. Every test fails on a console error or on a request to anywhere but the server."""

import os
import re
import shutil

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.browser.history import write_history
from tests.machine import scratch_machine
from tests.server import serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("there is no browser: install chromium, or run `.venv/bin/playwright install chromium`")
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def server():
    with scratch_machine() as machine:
        write_history(machine)
        assert machine.start("ingest").wait() == 0
        with serving(machine) as server:
            yield server


@pytest.fixture(scope="module", autouse=True)
def commands_beside_playwrights_event_loop():
    """It outlasts a module's own server, which closes its connections while the browser still runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield


@pytest.fixture
def page(browser, server, request):
    """Signed in. A test says which pages it covers with `@pytest.mark.covers("/route")`, and must visit them."""
    context = browser.new_context(base_url=server.url)
    context.set_default_timeout(30_000)
    page, faults, visited = context.new_page(), [], []

    def guard(route):
        if route.request.url.startswith("http://127.0.0.1:"):
            visited.append(route.request.url.split("/", 3)[3])
            route.continue_()
        else:
            faults.append(f"outside request: {route.request.url}")
            route.abort()

    context.route("**/*", guard)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    context.add_cookies([{"name": f"threadark_{server.port}", "value": server.key, "url": server.url}])
    page.faults = faults
    yield page
    context.unroute_all(behavior="ignoreErrors")
    context.close()
    assert faults == []
    for mark in request.node.iter_markers("covers"):
        for route in mark.args:
            pattern = re.sub(r"<[^>]+>", ".+", route[1:]) + r"(\?.*)?"
            assert any(re.fullmatch(pattern, path) for path in visited), f"{route} was never visited"
