import html
import re
import sqlite3
from contextlib import closing

import pytest
from django.apps import apps

from conversations import journal
from tests.machine import scratch_machine
from tests.server import serving
from tests.transcripts import Claude

SECRET = "ghp_" + "a1B2" * 9
EVENTS = "/admin/conversations/event/"


@pytest.fixture(scope="module")
def server():
    with scratch_machine() as machine:
        shop = Claude("shop", cwd=f"/srv/{SECRET}", gitBranch=SECRET).user(f"Fix the walrus <b>checkout</b> {SECRET}")
        shop.tool(SECRET, {"password": "hunter2-hunter2"}, "padding " * 60 + "narwhal", failed=True)
        shop.tool("Edit", {"file_path": f"/srv/{SECRET}", "old_string": "a", "new_string": "b"})
        shop.tool("Bash", {"command": "git log --oneline"}, "ab12cd3 Start")
        shop.reply("The checkout is mended, and the cart now adds up as it should. " * 3, model=SECRET)
        shop.user('Use password="correcthorse" correctly')
        shop.raw(**shop.records[0])
        shop.raw(type="summary", summary=f"Mending {SECRET}", leafUuid="shop-0").raw(type=SECRET).save(machine)
        Claude("long").chat(*(f"message {number}" for number in range(60))).save(machine)
        machine.ingest()
        file = machine.write("minutes.txt", f"<b>The key</b> is {SECRET}")
        machine.run("note", "shop", f"Rotate {SECRET}", "--title", SECRET, "--attach", file)
        rule = machine.json("memory", "add", "rule", f"<b>{SECRET}</b>", "--body", SECRET, "--thread", "shop")["id"]
        key = machine.json("memory", "add", "entity", "The key", "--thread", "shop", "--file", SECRET)["id"]
        machine.run("memory", "link", rule, "about", key)
        machine.run("memory", "edit", rule, "--if-version", 9, "--body", f"Now {SECRET}", expect=1)
        time = "2026-01-01T10:00:00Z"
        with machine.active():
            work = {"project": f"/srv/{SECRET}", "text": SECRET}
            journal.append("activity", work | {"kind": "checkpoint", "start": time})
            journal.append("repository", {"project": work["project"], "top": work["project"], "remote": SECRET})
            journal.append("project", {"project": work["project"], "action": "rename", "name": SECRET})
            journal.append("stream", work | {"stream": "w1", "title": SECRET})
            journal.append("commitment", work | {"commitment": "c1", "state": "open", "start": time})
            journal.append("commitment", {"project": work["project"], "commitment": "c1", "state": "done"})
            journal.append("machine-name", {"writer": "ab12", "name": SECRET})
            journal.append("machine-claim", {"writer": "ab12", "host": SECRET, "certain": ["threads/gone"]})
            verdict = {"suggestion": SECRET, "state": "dismissed", "fingerprints": [SECRET]}
            journal.append("suggestion", verdict | {"project": work["project"]})
        with serving(machine) as server:
            yield server


def rows(server, path):
    reply = server.request(path)
    assert reply.status == 200, reply.text
    return re.findall(r'<th class="field-\w+"><a href="([^"]+)"', reply.text)


@pytest.mark.parametrize(
    "name", [model._meta.model_name for model in apps.get_app_config("conversations").get_models()]
)
def test_every_model_has_a_masked_list_and_masked_details(server, name):
    path = f"/admin/conversations/{name}/"
    if name == "problem":
        with closing(sqlite3.connect(server.machine.archive / "index.db", timeout=30)) as index, index:
            index.execute("INSERT INTO conversations_problem VALUES (99, ?, ?, ?, ?, ?)", [SECRET] * 5)
    assert path in server.request("/admin/").text
    details = rows(server, path) + rows(server, f"{path}?p=2")
    assert details
    for address in (path, f"{path}?p=2", f"{path}?q=7", f"{path}?o=1", *details[:8], *details[-8:]):
        reply = server.request(address)
        assert reply.status == 200
        assert SECRET[4:] not in reply.text and "hunter2" not in reply.text and "<b>" not in reply.text


def test_events_are_searched_filtered_and_paged(server):
    assert len(rows(server, EVENTS)) == 50
    assert len(rows(server, f"{EVENTS}?q=message&p=2")) == 10
    assert len(rows(server, f"{EVENTS}?q=message&kind=user")) == 30
    assert len(compressed := rows(server, f"{EVENTS}?q=narwhal")) == 1
    assert compressed[0] in rows(server, f"{EVENTS}?failed=yes")
    assert rows(server, f"{EVENTS}?q=%22+NEAR(+*+%EF%BC%82") == []
    (thread,) = rows(server, "/admin/conversations/thread/?q=long")
    of_thread = re.search(rf'href="({EVENTS}\?thread=\d+)"', server.request(thread).text)[1]
    assert len(rows(server, f"{of_thread}&p=2")) == 10
    assert (
        len(rows(server, "/admin/conversations/touch/?thread=1") + rows(server, "/admin/conversations/touch/?thread=2"))
        == 1
    )


def test_raw_records_are_masked(server):
    links = re.findall(r'href="([^"]+/raw/)"', server.request(f"{EVENTS}?kind=tool").text)
    records = html.unescape("".join(server.request(link).text for link in links))
    assert '"uuid": "shop-1"' in records and '"password": "[masked]"' in records
    assert SECRET[4:] not in records


def test_the_vocabulary_leaves_out_a_password(server):
    words = "/admin/conversations/word/"
    assert rows(server, f"{words}?q=correct") == [f"{words}correctly/change/"]
    assert server.request(f"{words}correcthorse/change/").status == 404


def test_bad_requests_and_writes_are_refused(server):
    event = rows(server, EVENTS)[0].removesuffix("change/")
    for query in ("p=0", "p=x", f"p={10**30}", "thread=x", "failed=2", "text__regex=a", "q=%00", "all=", "_popup=1"):
        assert server.request(f"{EVENTS}?{query}").status == 400, query
    absent = [f"/admin/{name}/" for name in ("login", "logout", "password_change", "autocomplete", "r/1/1")]
    absent += [f"{EVENTS}{rest}/" for rest in ("add", "x/change", f"{10**30}/change", "0/raw")]
    for path in (*absent, f"{event}history/", f"{event}delete/"):
        assert server.request(path).status == 404, path
    for path in ("/admin/", EVENTS, f"{event}change/"):
        assert server.request(path, "POST", b"").status == 405
    assert rows(server, f"{EVENTS}?o=7.-99.x") == rows(server, EVENTS)
    assert server.request("/admin/", keyed=False).status == 401


def test_an_empty_archive_says_so():
    with scratch_machine() as machine, serving(machine) as server:
        assert server.request("/admin/").status == 200
        assert re.search("Nothing is archived yet|No rows here", server.request(EVENTS).text)
