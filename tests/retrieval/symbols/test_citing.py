import subprocess

import pytest

TOTAL = "def total(items):\n    return sum(items)\n"
OTHER = "class Cart:\n    def add(self):\n        pass\n\n\nclass Order:\n    def add(self):\n        pass\n"


@pytest.fixture
def shop(machine):
    folder = machine.write("shop/cart.py", TOTAL + OTHER).parent
    subprocess.run(["git", "init", "-q", folder], check=True)
    return folder


def test_extraction_is_incremental_and_stays_out_of_the_truth(machine, shop):
    (shop / "binary.py").write_bytes(b"\0\1")
    (shop / "huge.py").write_text("x = 1\n" * 200_000)
    (shop / "link.py").symlink_to(machine.write("outside.py", "def hidden(): pass\n"))
    first = machine.json("memory", "symbols", "--repo", shop)
    assert [symbol["name"] for symbol in first["symbols"]] == ["total", "Cart", "Cart.add", "Order", "Order.add"]
    assert first["passed_over"] == {"binary": 1, "over 1 MB": 1, "a link": 1}
    assert not list(machine.archive.glob("truth/journal/*/*"))

    (stored,) = machine.archive.glob("symbols/*")
    written = stored.stat()
    assert machine.json("memory", "symbols", "--repo", shop)["parsed"] == 0
    assert stored.stat().st_mtime_ns == written.st_mtime_ns

    (shop / "cart.py").write_text(OTHER.replace("pass", "return", 1))
    third = machine.json("memory", "symbols", "--repo", shop)
    assert (third["added"], third["changed"], third["removed"]) == (0, 2, 1)

    assert machine.json("memory", "search")["results"] == []
    (entity,) = machine.json("memory", "search", "who calls Order.add?")["results"]
    assert machine.json("memory", "show", entity["id"])["kind"] == "entity"
    rule = machine.json("memory", "add", "rule", "Orders only grow", "--project", shop)
    assert machine.json("memory", "link", rule["id"], "about", entity["id"])["symbols"] == ["cart.py:Order.add"]


def test_a_memory_is_stale_only_when_its_symbol_changes(machine, shop):
    adding = ("memory", "add", "rule", "Totals are in cents", "--project", shop, "--symbol")
    assert "cart.py:Cart.add, cart.py:Order.add" in machine.run(*adding, "add", expect=2).err
    name = machine.json(*adding, "total")["id"]

    (shop / "cart.py").write_text(f"import os\n{OTHER}\n\n{TOTAL}")
    assert not machine.json("memory", "show", name)["stale"]
    (shop / "cart.py").write_text(OTHER)
    (shop / "sums.py").write_text(TOTAL)
    assert not machine.json("memory", "show", name)["stale"]

    (shop / "sums.py").write_text(TOTAL.replace("sum", "max"))
    assert machine.json("memory", "show", name)["changed_symbols"] == ["cart.py:total"]
    confirmed = machine.json("memory", "confirm", name)
    assert (confirmed["stale"], confirmed["symbols"]) == (False, ["sums.py:total"])
