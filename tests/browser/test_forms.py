"""Forms do what was meant, once. Most are sent over HTTP, as a browser would send them."""

import html
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from conversations import journal
from retrieval.memory import changes
from tests.machine import Machine
from tests.retrieval.memory.test_memory import add, recalled, show
from tests.server import eventually, serving
from tests.transcripts import Claude


class Tab:
    """One rendering of a page, whose forms can be sent."""

    def __init__(self, server, path):
        self.server = server
        page = server.request(path)
        self.text = page.text
        self.token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]

    def send(self, path, **fields):
        body = urlencode(fields | {"csrfmiddlewaretoken": self.token})
        return self.server.request(path, "POST", body, {"Content-Type": "application/x-www-form-urlencoded"})

    def double_click(self, path, **fields):
        with ThreadPoolExecutor() as pool:
            clicks = [pool.submit(self.send, path, **fields) for _ in range(2)]
        return [click.result().headers["Location"] for click in clicks]

    def edit(self, name, title, body):
        return self.send("/memory", action="edit", id=name, if_version=1, title=title, body=body)


def complaint_after(reply, field):
    """The complaint that stands between a field and the next one."""
    controls = re.split(r"<(?:input|textarea|select)\b", reply.text)
    beside = "".join(control for control in controls if f'name="{field}"' in control)
    return html.unescape("".join(re.findall(r'role="alert">(.*)', beside)))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("home"))
    Claude("queue").chat("which queue?", "RabbitMQ it is.", "always resize photos", "Yes.").save(machine)
    assert machine.start("ingest").wait() == 0
    with serving(machine) as server:
        yield server


@pytest.fixture
def machine(server):
    return server.machine


@pytest.fixture
def thread(machine):
    return machine.thread("queue")["thread_id"]


@pytest.mark.parametrize(
    ("field", "value", "reason"),
    [
        ("title", " ", "title is required"),
        ("project", "", "Give a project"),
        ("thread_id", "nosuchthread", "nosuchthread"),
        ("event", "soon", "event"),
        ("branch", "b" * 201, "the limit is 200"),
    ],
    ids=["title", "project", "thread", "event", "branch"],
)
def test_a_refused_memory_is_explained_beside_its_field_and_kept(server, field, value, reason):
    typed = {"kind": "rule", "title": "Deploy early", "body": "Long reasons", "project": "/srv/shop"}
    reply = Tab(server, "/memory").send("/memory", action="add", **typed | {field: value})
    assert reply.status == 400
    assert reason in complaint_after(reply, field)
    assert "Long reasons</textarea>" in reply.text


def test_a_refused_note_title_and_upload_are_explained_beside_their_fields(server, thread):
    tab = Tab(server, "/memory")
    note = tab.send(f"/notes/{thread}", text="Ask <ops>", tags="t" * 51)
    assert "the limit is 50" in complaint_after(note, "tags")
    assert "Ask &lt;ops&gt;</textarea>" in note.text
    stream = server.request("/api/workstreams").json["workstreams"][0]["id"]
    renaming = tab.send(f"/workstreams/{stream}", action="rename", value="w" * 201)
    assert "the limit is 200" in complaint_after(renaming, "value")
    assert "w" * 201 in renaming.text
    assert "Choose a file" in complaint_after(tab.send("/upload"), "file")


def test_a_suggestion_keeps_its_refused_wording_and_is_accepted_once(server, machine):
    (suggestion,) = machine.json("memory", "suggestions", "--project", "/srv/shop")["suggestions"]
    tab = Tab(server, "/memory")
    typed = {"action": "accept", "id": suggestion["id"], "project": "/srv/shop", "body": "To 1200 px"}
    refused = tab.send("/suggestions", title="", **typed)
    assert "title is required" in complaint_after(refused, "title")
    assert "To 1200 px</textarea>" in refused.text
    first, second = tab.double_click("/suggestions", title="Resize photos", **typed)
    assert first == second
    assert recalled(machine, "photos") == ["Resize photos"]


def test_tags_lose_their_signs_and_one_stored_with_its_sign_can_be_found_and_removed(server, machine, thread):
    with machine.active():
        journal.append("note", {"thread": thread, "by": "owner", "tags": ["#old"]})
    assert machine.found("", "--tag", "old") == ["queue"]
    tab = Tab(server, f"/archive/{thread}")
    tab.send(f"/notes/{thread}", tags="#billing, #urgent #q3")
    tab.send(f"/notes/{thread}", untag="old")
    assert machine.thread(thread)["tags"] == ["billing", "q3", "urgent"]


def test_a_double_click_counts_once_and_a_new_page_counts_again(server, machine, thread):
    for _ in range(2):
        Tab(server, f"/archive/{thread}").double_click(f"/notes/{thread}", text="Ping")
    assert len(machine.json("note", thread)["notes"]) == 2
    first, second = Tab(server, "/memory").double_click("/memory", action="add", kind="rule", title="Once", project="x")
    assert first == second
    name = first.rpartition("/")[2]
    Tab(server, first).double_click("/memory", action="edit", id=name, if_version=1, title="Only once", body="")
    assert [show(machine, name)[fact] for fact in ("version", "conflicts")] == [2, []]


def test_edits_to_different_fields_both_stand_and_a_true_conflict_says_so(server, machine):
    name = add(machine, "rule", "Title", "--body", "Body")
    tab = Tab(server, f"/memory/{name}")
    tab.edit(name, "New title", "Body")
    tab.edit(name, "Title", "New body")
    assert [show(machine, name)[fact] for fact in ("title", "body", "conflicts")] == ["New title", "New body", []]
    refused = tab.edit(name, "Title", "Other body")
    assert "Your edit was not saved" in server.request(refused.headers["Location"]).text
    tab.send("/memory", action="accept", id=show(machine, name)["conflicts"][0]["id"])
    assert [show(machine, name)[fact] for fact in ("title", "body")] == ["New title", "Other body"]


def test_mending_a_typo_keeps_a_secret(server, machine):
    name = add(machine, "entity", "Database", "--body", "Teh login: DB_PASSWORD=Xk9vLq27mZpW4")
    tab = Tab(server, f"/memory/{name}")
    assert "would uncover" in complaint_after(tab.edit(name, "Database", "It is [masked]"), "body")
    tab.edit(name, "Database", "The login: DB_PASSWORD=[masked]")
    stored = machine.json("memory", "export", "--reveal")["entries"][-1]["body"]["body"]
    assert stored == "The login: DB_PASSWORD=Xk9vLq27mZpW4"


def test_a_chain_of_successors_is_followed_and_unlinking_revives(machine):
    first, second, third = (add(machine, "decision", title) for title in ("Use Beanstalk", "Use Kafka", "Use NATS"))
    machine.run("memory", "supersede", first, second)
    machine.run("memory", "supersede", second, third)
    assert recalled(machine, "beanstalk") == ["Use NATS"]
    machine.run("memory", "unlink", third, "supersedes", second)
    assert show(machine, second)["state"] == "active"


def test_enter_in_the_reason_does_nothing_and_the_project_follows_from_tab_to_tab(page, machine):
    name = add(machine, "decision", "Use Hugo", "--project", "/srv/blog")
    machine.run("memory", "deprecate", name)
    page.goto(f"/memory/{name}")
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.get_by_label("Reason").fill("too slow")
    page.keyboard.press("Enter")
    page.goto("/memory")
    assert posts == []
    page.get_by_label("Project").first.select_option("/srv/blog")
    page.wait_for_url("**/*project=%2Fsrv%2Fblog*")
    page.get_by_role("link", name="Decisions").click()
    expect(page.locator(".history h2")).to_have_text("Use Hugo")


def test_any_memory_can_be_chosen_for_a_link(server, machine):
    with machine.active():
        names = [changes.add("rule", f"Rule {number}", "", "/srv/many") for number in range(102)]
    assert f'<option value="{names[0]}">' in server.request(f"/memory/{names[-1]}").text


def test_a_first_memory_is_offered_the_projects_that_have_none_yet(server, machine):
    Claude("fresh", cwd="/srv/fresh").user("hello").save(machine)
    eventually(lambda: "<option>/srv/fresh</option>" in server.request("/memory").text)
