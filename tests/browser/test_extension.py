"""The extension, loaded in real Chromium from the folder that `work watch` names, and paired with a real server."""

import os
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.server import eventually, serving


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<title>Page {self.path[1:].partition('?')[0]}</title><p>the body's words".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def site_port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site.server_port
        site.shutdown()


class Chrome:
    def __init__(self, context):
        self.context = context
        worker = context.service_workers[0] if context.service_workers else context.wait_for_event("serviceworker")
        self.folder_url = worker.url.rpartition("/")[0]
        self.options = self.open("options.html")
        self.tab = context.new_page()

    def open(self, name):
        page = self.context.new_page()
        page.goto(f"{self.folder_url}/{name}")
        return page

    def pair(self, address, token):
        expect(self.options.get_by_label("Address")).not_to_be_empty()
        self.options.get_by_label("Address").fill(address)
        self.options.get_by_label("Token").fill(token)
        self.options.get_by_role("button", name="Pair").click()
        return self.options.locator("#pairing-outcome")

    def stored(self, name, area="local"):
        return self.options.evaluate(f"chrome.storage.{area}.get()").get(name)

    def visit(self, url):
        """Returns when the extension has looked at the page."""
        self.tab.bring_to_front()
        self.tab.goto(url)
        eventually(lambda: self.stored("lastUrl", "session") == url)

    def stop_worker(self):
        states = []
        session = self.context.new_cdp_session(self.options)
        session.on("ServiceWorker.workerVersionUpdated", lambda event: states.extend(event["versions"]))
        session.send("ServiceWorker.enable")
        session.send("ServiceWorker.stopAllWorkers")
        eventually(lambda: self.options.title() and any(state["runningStatus"] == "stopped" for state in states))


@contextmanager
def chrome(machine, folder):
    flags = [
        f"--load-extension={folder}",
        f"--disable-extensions-except={folder}",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP *.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
    ]
    with sync_playwright() as playwright:
        try:
            context = playwright.chromium.launch_persistent_context(
                machine.home / "profile", executable_path=shutil.which("chromium"), channel="chromium", args=flags
            )
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("there is no browser: install chromium")
        yield Chrome(context)
        context.close()


def recorded(machine):
    machine.ingest()
    logs = sorted(machine.archive.glob("truth/threads/browser-history/*/*.jsonl"))
    events = sorted((event for log in logs for event in machine.events(log.stem)), key=lambda event: event["at"])
    return [event["text"] for event in events]


def test_the_extension_from_pairing_to_a_stopped_worker_and_an_absent_server(machine, site_port, unused_port):
    """It is one story, because Chromium and the server are slow to start."""
    docs = f"http://docs.example:{site_port}"
    pairing = machine.json("work", "watch", "--extension")["pairing"]
    with chrome(machine, pairing["folder"]) as browser:
        assert browser.options.evaluate("chrome.permissions.getAll()")["origins"] == ["http://127.0.0.1/*"]
        assert browser.options.evaluate("chrome.runtime.getManifest().incognito") == "not_allowed"
        expect(browser.pair("http://docs.example:1", "x")).to_contain_text("must be on this machine")
        with serving(machine, "--port", unused_port) as server:
            expect(browser.pair(server.url, "tark_wrong")).to_contain_text("refused the token", timeout=30_000)
            expect(browser.pair(server.url, pairing["token"])).to_have_text("Paired.", timeout=30_000)
            browser.visit(f"{docs}/first?q=tax&sid=s3ss10n#part")
            eventually(lambda: browser.stored("queue") == [])

        browser.visit(f"http://login.bank.example:{site_port}/queued-before-it-was-skipped")
        browser.options.get_by_label("Sites to skip").fill("https://www.Bank.example/accounts")
        browser.options.get_by_role("button", name="Save").click()
        expect(browser.options.get_by_label("Sites to skip")).to_have_value("bank.example")
        browser.visit(f"http://bank.example:{site_port}/skipped")
        popup = browser.open("popup.html")
        popup.get_by_label("Pause").check()
        browser.visit(f"{docs}/paused")
        popup.get_by_label("Pause").uncheck()
        browser.visit(f"{docs}/while-away")
        browser.stop_worker()
        browser.visit(f"{docs}/after-a-stop")
        expect(popup.get_by_role("status")).to_contain_text("2 visits are waiting. Threadark does not answer")

        assert browser.options.evaluate("chrome.alarms.get('retry')")["periodInMinutes"] == 1
        with serving(machine, "--port", unused_port):
            browser.stop_worker()
            browser.options.evaluate("chrome.alarms.create('retry', {when: Date.now()})")  # to spare that minute
            eventually(lambda: browser.stored("queue") == [])
    assert recorded(machine) == [
        f"Page first\n{docs}/first?q=tax",
        f"Page while-away\n{docs}/while-away",
        f"Page after-a-stop\n{docs}/after-a-stop",
    ]
