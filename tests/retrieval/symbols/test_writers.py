import os
import subprocess

import pytest

from conversations import access
from conversations.lib.errors import ForbiddenError
from retrieval.symbols import writers
from tests.machine import scratch_machine
from tests.transcripts import Claude

FIRST = """def price(items):
    subtotal = sum(item.cents for item in items)
    discount = lookup_discount(items)
    shipping = flat_shipping_rate()
    audit_log.record(items)
    return subtotal - discount + shipping
"""
SECOND = FIRST.replace("flat_shipping_rate()", "shipping_by_weight(items)")
RENAMED = SECOND.replace("def price", "def total")
REFUND = """def refund(order):
    audit_log.record(items)
    return gateway.reverse(order)
"""
ARROW = "export const tax = (cents) =>\n  cents * RATE;\n"


def commit(folder, day, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    date = f"2026-03-{day:02}T12:00:00Z"
    environment = os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    git = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "change"]):
        subprocess.run([*git, *command], check=True, env=environment)


def session(name, day):
    return Claude(name, f"2026-03-{day:02}T10:00:00").user("go on")


def edit(transcript, old, new, path="/srv/shop/cart.py", **details):
    return transcript.tool("Edit", {"file_path": path, "old_string": old, "new_string": new}, **details)


def write(transcript, content):
    return transcript.tool("Write", {"file_path": "/srv/shop/cart.py", "content": content})


@pytest.fixture(scope="module")
def archive():
    with scratch_machine() as machine:
        shop = machine.home / "clone"
        shop.mkdir()
        commit(shop, 1, cart=FIRST + REFUND)
        commit(shop, 2, cart=SECOND + REFUND)
        commit(shop, 5, cart=RENAMED + REFUND)
        (shop / "tax.js").write_text(ARROW)
        commit(shop, 6, cart=REFUND, sums=RENAMED, report="class Report:\n    def total(self):\n        return 0\n")

        write(session("author", 1), FIRST).save(machine)
        edit(session("changer", 2), "flat_shipping_rate()", "shipping_by_weight(items)").save(machine)
        session("reader", 3).tool("Read", {"file_path": "/srv/shop/cart.py"}, SECOND).save(machine)
        edit(session("failer", 3), SECOND, FIRST, failed=True).save(machine)
        edit(session("neighbour", 3), SECOND, SECOND + REFUND).save(machine)
        edit(session("copier", 3), "pass", SECOND, path="/srv/shop/other.py").save(machine)
        write(session("rewriter", 4), f"import os\n{SECOND}").save(machine)
        look_alike = "def quote(items):\n    ask(1)\n    discount = lookup_discount(items)\n    return discount\n"
        edit(session("imitator", 3), "import os", f"import os\n{look_alike}").save(machine)
        edit(session("taxer", 5), "}", f"}}\n{ARROW}", path="/srv/shop/tax.js").save(machine)
        machine.ingest()
        yield machine


def search(archive, name, **expected):
    return archive.run("search", "--symbol", name, "--repo", archive.home / "clone", **expected)


def test_writers_are_found_through_a_move_and_a_rename_and_nobody_else_is(archive):
    flags = ("--symbol", "sums.total", "--repo", archive.home / "clone")
    assert archive.found("", *flags) == ["author", "changer"]
    notes = [result["note"] for result in archive.search("", *flags)["results"]]
    assert notes == ["wrote total: +6 -0 in 1 edit", "changed total: +1 -1 in 1 edit"]


def test_a_definition_that_starts_within_a_line_is_found(archive):
    assert "wrote tax: +2 -0" in search(archive, "tax").out


def test_several_symbols_of_one_name_are_told_apart(archive):
    printed = search(archive, "total").out
    assert "report.py:Report.total, sums.py:total" in printed
    assert "wrote sums.py:total" in printed
    assert "No archived session" in search(archive, "Report::total").out


def test_what_cannot_be_looked_up_is_explained(archive):
    assert "No function, class or type is named 'nothing'" in search(archive, "nothing", expect=1).err
    assert "not in a git work tree" in archive.run("search", "--symbol", "total", "--repo", archive.home, expect=1).err


def test_a_limited_token_reads_no_other_repository(archive, tmp_path):
    (tmp_path / "link").symlink_to(archive.home / "clone")
    with access.acting_as(access.Grant("limited", access.READER, (str(tmp_path),))):
        for folder in (archive.home / "clone", tmp_path / "link"):
            with pytest.raises(ForbiddenError):
                writers.threads_of("total", str(folder))
