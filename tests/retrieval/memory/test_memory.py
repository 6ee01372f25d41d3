import json
import shutil

import pytest

from tests.machine import Machine
from tests.transcripts import Claude


def add(machine, kind, title, *flags):
    if "--project" not in flags and "--thread" not in flags:
        flags = (*flags, "--project", "/srv/shop")
    return machine.json("memory", "add", kind, title, *flags)["id"]


def recalled(machine, *arguments):
    return [result["title"] for result in machine.json("memory", "search", *arguments)["results"]]


def show(machine, name):
    return machine.json("memory", "show", name)


@pytest.fixture
def archive(machine):
    Claude().chat("which queue?", "We take RabbitMQ, since ops runs it already.").save(machine)
    machine.ingest()
    return machine


def test_memory_works_before_anything_is_ingested(machine):
    added = machine.json("memory", "add", "rule", "Never deploy on Fridays", "--project", "shop")
    assert (added["version"], added["project"]) == (1, "shop")
    assert recalled(machine, "deploying") == ["Never deploy on Fridays"]


def test_a_citation_finds_its_event_in_an_archive_that_numbers_it_otherwise(archive, tmp_path):
    event = archive.events("s1")[1]["event"]
    name = add(archive, "decision", "Use RabbitMQ", "--thread", "s1", "--event", event)
    record = show(archive, name)
    assert (record["project"], record["evidence"]["event"]) == ("/srv/shop", event)
    with Machine(tmp_path / "other") as other:
        transcript = Claude().user("which queue?")
        for _ in range(2):  # In two passes, so that a commit line lies between the records.
            transcript.save(other)
            other.ingest()
            transcript = Claude().chat("which queue?", "We take RabbitMQ, since ops runs it already.")
        other.run("merge", archive.archive)
        other.run("reindex")
        cited = show(other, name)["evidence"]
        assert cited["event"] == other.events("s1")[1]["event"] != event
        assert cited["quote"] == "We take RabbitMQ, since ops runs it already."


def test_a_stale_edit_waits_in_the_inbox_until_it_is_resolved(archive):
    name = add(archive, "decision", "Use RabbitMQ")
    assert archive.json("memory", "edit", name, "--if-version", 1, "--body", "ops runs it")["version"] == 2
    for title in ("Use Kafka", "Use NATS"):
        assert "Conflict" in archive.run("memory", "edit", name, "--if-version", 1, "--title", title, expect=1).err
    assert show(archive, name)["title"] == "Use RabbitMQ"
    assert archive.problems() == ["2 edits of memory met a conflict."]
    kafka, nats = archive.json("memory", "conflicts")["conflicts"]
    archive.run("memory", "resolve", nats["id"], "--discard")
    record = archive.json("memory", "resolve", kafka["id"], "--accept")
    assert (record["title"], record["body"], record["version"]) == ("Use Kafka", "ops runs it", 3)
    assert archive.json("memory", "conflicts")["conflicts"] == []
    assert archive.problems() == []
    trail = [json.loads(line)["body"]["action"] for line in archive.run("memory", "export").out.splitlines()]
    assert trail == ["add", "edit", "edit", "edit", "discard", "accept", "accept"]


def test_of_concurrent_edits_one_wins(archive):
    name = add(archive, "rule", "Be quick")
    editors = [archive.start("memory", "edit", name, "--if-version", 1, "--body", f"edit {n}") for n in range(4)]
    codes = [editor.wait() for editor in editors]
    record = show(archive, name)
    assert sorted(codes) == [0, 1, 1, 1]
    assert record["version"] == 2
    assert record["body"] == f"edit {codes.index(0)}"
    assert len(record["conflicts"]) == 3


def test_edits_on_two_machines_become_the_same_conflict_on_both(archive, tmp_path):
    name = add(archive, "rule", "Be quick")
    with Machine(tmp_path / "other") as other:
        other.run("merge", archive.archive)
        other.run("memory", "edit", name, "--if-version", 1, "--title", "Be careful")
        archive.run("memory", "edit", name, "--if-version", 1, "--body", "or else")
        archive.run("merge", other.archive)
        other.run("merge", archive.archive)
        assert show(other, name) == show(archive, name)
        (conflict,) = show(other, name)["conflicts"]
        assert conflict["changes"] == {"title": "Be careful"}
        other.run("memory", "resolve", conflict["id"], "--accept")
        archive.run("merge", other.archive)
    record = show(archive, name)
    assert (record["title"], record["body"], record["conflicts"]) == ("Be careful", "or else", [])


def test_recall_says_why_and_follows_links_and_leaves_out_the_retired(archive):
    old = add(archive, "decision", "Use RabbitMQ for jobs")
    new = add(archive, "decision", "Move to SQS")
    outage = add(archive, "incident", "Orders were lost", "--body", "RabbitMQ ran out of disk")
    limit = add(archive, "rule", "Alert at 80% full")
    wrong = add(archive, "entity", "RabbitMQ runs on bunny01")
    add(archive, "rule", "RabbitMQ is banned", "--project", "/srv/api")
    archive.run("memory", "link", limit, "caused_by", outage)
    archive.run("memory", "supersede", old, new)
    archive.run("memory", "invalidate", wrong, "--reason", "it never did")
    results = archive.json("memory", "search", "rabbitmq", "--project", "shop")["results"]
    assert {result["id"]: result["why"][0] for result in results} == {
        new: f"link: this supersedes {old}",
        outage: "text: rabbitmq",
        limit: f"link: this caused_by {outage}",
    }
    assert [result["id"] for result in results] == [new, outage, limit]
    assert len(recalled(archive, "rabbitmq")) == 4
    assert len(recalled(archive, "rabbitmq", "--retired")) == 6
    assert recalled(archive, "rabitmq", "--kind", "incident") == ["Orders were lost"]
    assert recalled(archive, '"out of disk"') == ["Orders were lost"]
    assert "Orders were lost" not in recalled(archive, "rabbitmq NOT disk")
    assert [show(archive, name)["state"] for name in (old, wrong)] == ["superseded", "invalid"]
    assert archive.json("memory", "confirm", old)["links"] == []
    add(archive, "rule", "Bake it")
    assert recalled(archive, "cake") == ["Bake it"]
    assert recalled(archive, "take") == []  # The archive holds "take".
    assert len(archive.run("memory", "search", "rabbitmq", "--max-chars", 300).out) <= 300


def test_recall_finds_a_paraphrase_before_and_after_it_is_embedded(archive, model):
    archive.env["THREADARK_SEMANTIC"] = "on"
    archive.run("embed")
    add(archive, "rule", "Customers get their money back within two weeks")
    add(archive, "rule", "Lint before pushing")
    for embedded in (2, 0):
        (result,) = archive.json("memory", "search", "refund policy")["results"]
        assert result["title"].startswith("Customers")
        assert result["why"][0].startswith("meaning")
        assert archive.json("embed")["new"] == embedded


def test_observations_expire_after_the_configured_time(archive):
    name = add(archive, "observation", "CI is slow")
    add(archive, "rule", "CI must pass")
    assert len(recalled(archive, "CI")) == 2
    archive.write(".threadark/config.toml", "[memory]\nobservation_days = 1e-9")
    assert recalled(archive, "CI") == ["CI must pass"]
    assert show(archive, name)["state"] == "expired"


def test_a_record_is_stale_when_a_cited_file_changes_on_disk_or_in_a_later_thread(machine):
    file = machine.write("shop/queue.py", "rabbit")
    Claude(cwd=str(file.parent)).user("go").tool("Write", {"file_path": str(file)}).save(machine)
    machine.ingest()
    here = add(machine, "decision", "Use RabbitMQ", "--thread", "s1", "--event", machine.events("s1")[1]["event"])
    elsewhere = add(machine, "rule", "No floats", "--file", "tax.py")
    file.write_text("rabbit")
    assert [show(machine, name)["stale"] for name in (here, elsewhere)] == [False, False]
    file.write_text("kafka")
    Claude("later", "2099-01-01T00:00:00").user("go").tool("Edit", {"file_path": "tax.py"}).save(machine)
    machine.ingest()
    assert [show(machine, name)["changed_files"] for name in (here, elsewhere)] == [[str(file)], ["/srv/shop/tax.py"]]
    assert "possibly stale" in machine.run("memory", "search", "rabbitmq").out
    assert machine.json("memory", "confirm", here)["stale"] is False


def test_core_keeps_to_its_project_branch_and_budget(archive):
    spike = add(archive, "decision", "Try GraphQL", "--branch", "spike")
    add(archive, "rule", "Elsewhere", "--project", "/srv/shopping")
    archive.run("memory", "deprecate", add(archive, "rule", "Retired"))
    add(archive, "rule", "Prices are integers", "--body", "in cents " * 100)

    def core(*flags):
        return archive.run("memory", "core", "--project", "/srv/shop/cart", *flags).out

    summary = core()
    for wanted in ("Prices", "in cents"):
        assert wanted in summary
    for unwanted in ("GraphQL", "Elsewhere", "Retired"):
        assert unwanted not in summary
    assert "GraphQL" in core("--branch", "spike")
    archive.run("memory", "promote", spike)
    assert "GraphQL" in core()
    for number in range(12):
        add(archive, "incident", f"Outage {number}", "--body", "long " * 99)
    for budget in (200, 700, 1800):
        markdown = core("--max-chars", budget)
        document = core("--max-chars", budget, "--json")
        assert max(len(markdown), len(document)) <= budget
        assert "Prices" in markdown
        assert len(json.loads(document)["records"]) + json.loads(document)["left_out"] == 14


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "rule", "t" * 201], "limit is 200"),
        (["add", "rule", "t", "--body", "b" * 20_001], "limit is 20,000"),
        (["add", "rule", " "], "title is required"),
        (["add", "rule", "bad \udcff"], "not text"),
        (["add", "wish", "t"], "invalid choice"),
        (["add", "rule", "t", "--event", "3"], "needs its thread"),
        (["add", "rule", "t", "--thread", "s1", "--event", "3"], "no event 3"),
        (["add", "rule", "t", "--thread", "nope"], "No thread"),
        (["edit", "ID", "--if-version", "1"], "Give a title or a body"),
        (["edit", "ID", "--if-version", "7", "--body", "b" * 20_001], "limit is 20,000"),
        (["link", "ID", "about", "ID"], "itself"),
        (["supersede", "ID", "mnothing"], "No memory"),
        (["promote", "ID"], "on no branch"),
        (["resolve", "abcd", "--accept", "--discard"], "either --accept or --discard"),
    ],
)
def test_a_bad_write_is_refused_and_stores_nothing(archive, arguments, cause):
    name = add(archive, "rule", "Be quick")
    truth = archive.truth()
    run = archive.run("memory", *(name if word == "ID" else word for word in arguments), expect=None)
    assert run.code > 0
    assert cause in run.err
    assert archive.truth() == truth


def holders(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text in path.read_bytes()]


def test_forget_reaches_the_journal_in_backups_and_in_later_merges(archive, tmp_path):
    Claude("kept").chat("hello", "hi").save(archive)
    archive.ingest()
    archive.run("note", "s1", "a quokka note", "--tag", "quokka")
    cited = add(archive, "decision", "A quokka decision", "--thread", "s1")
    other = add(archive, "rule", "Stays")
    archive.run("memory", "edit", cited, "--if-version", 9, "--body", "a quokka conflict", expect=1)
    archive.run("memory", "link", other, "about", cited)
    alone = add(archive, "entity", "A quokka by itself")
    add(archive, "rule", "A quokka project", "--project", "/srv/gone")
    archive.run("backup", tmp_path / "disk")
    with Machine(tmp_path / "laptop") as laptop:
        laptop.run("merge", archive.archive)
        laptop.run("note", "s1", "a quokka note from the laptop")
        for what in (["s1"], ["--written", alone], ["--project", "/srv/gone"]):
            assert archive.json("forget", *what, "--yes")["written"] == 1
        archive.run("merge", laptop.archive)
        laptop.run("merge", archive.archive)
        assert recalled(laptop) == ["Stays"]
        laptop.write(".threadark/config.toml", "[forget]\ngrace_days = 0\n")
        laptop.run("forget", "--again")
    assert holders(tmp_path, b"quokka") == []
    assert recalled(archive) == ["Stays"]
    assert show(archive, other)["links"] == []
    archive.run("verify")
    archive.run("drill", tmp_path / "disk")


def test_a_scrubbed_secret_leaves_notes_and_every_version_of_a_memory(archive, tmp_path):
    archive.run("note", "s1", 'the door code is "corrèct horse"', "--attach", archive.write("f", "corrèct horse\n"))
    name = add(archive, "entity", "The vault", "--body", "opens to corrèct horse")
    archive.run("memory", "edit", name, "--if-version", 1, "--body", "ask Finance")
    archive.run("backup", tmp_path / "disk")
    shutil.copytree(archive.archive, tmp_path / "copy")
    forgetting = archive.start("forget", "--text", "--json", stdin=-1)
    assert json.loads(forgetting.communicate("corrèct horse".encode())[0])["unreached"] == []
    archive.run("merge", tmp_path / "copy")
    assert holders(archive.archive, b"ct horse") == []
    assert holders(tmp_path / "disk", b"ct horse") == []
    assert show(archive, name)["history"][0]["body"] == "opens to XXXXXXXXXXXXXX"
    archive.run("verify")
