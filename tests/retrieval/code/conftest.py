"""A repository whose lines several sessions wrote, read and failed to write, on another machine."""

import pytest

from tests.machine import scratch_machine
from tests.repository import Repository
from tests.transcripts import Claude, Codex

ROOT = "/Users/ann/work/shop-old"
TOTAL = "function total(cart) {\n  return cart.items.reduce(addPrice, 0);\n}\n"
TAX = "function taxOf(amount) {\n  const exact = amount * TAX_RATE;\n  return roundHalfEven(exact);\n}\n"
BY_HAND = "function typedByHand(order) {\n  return order.reference.toUpperCase();\n}\n"
SHIPPING = "function shipping(weight) {\n  return weight > FREE_LIMIT ? 5 : 0;\n}\n"
SUBJECT = "Round tax half to even"


def session(name, day):
    return Claude(name, f"2026-03-0{day}T10:00:00", ROOT)


def replace(transcript, old, new, **details):
    return transcript.tool("Edit", {"file_path": f"{ROOT}/cart.js", "old_string": old, "new_string": new}, **details)


def write_sessions(machine):
    creator = session("creator", 1).user("add a cart").tool("Write", {"file_path": "cart.js", "content": TOTAL})
    creator.save(machine)

    writer = session("writer", 3).chat("the tax on an invoice is a cent off, please mend it", "Shall I?")
    writer.chat("yes", "Rounding half to even removes the bias.")
    replace(writer, TOTAL, f"{TOTAL}\n{TAX}").reply("Tax is now rounded once.").save(machine)
    replace(session("failed", 4).user("try"), TOTAL, f"{TAX}{BY_HAND}", failed=True).save(machine)
    session("committer", 4).user("commit").tool("Bash", {"command": f"git commit -am '{SUBJECT}'"}).save(machine)
    session("talker", 6).user(f"was '{SUBJECT}' a good idea?").save(machine)
    whole = f"{TOTAL}{TAX}{BY_HAND}"
    reader = session("reader", 7).user("look").tool("Read", {"file_path": "cart.js"}, whole)
    reader.tool("Write", {"file_path": "cart.js", "content": whole}).save(machine)

    added = "".join(f"+{line}\n" for line in SHIPPING.splitlines())
    patch = f"*** Begin Patch\n*** Update File: cart.js\n@@\n }}\n{added}*** End Patch"
    patcher = Codex("patcher").user("charge for shipping")
    patcher.item("custom_tool_call", name="apply_patch", call_id="patch", input=patch).save(machine)


@pytest.fixture(scope="module")
def shop():
    with scratch_machine() as machine:
        repository = Repository(machine, "shop")
        history = [
            ("Start", "2026-03-02T10:00:00", TOTAL),
            (SUBJECT, "2026-03-05T10:00:00", f"{TOTAL}\n{TAX}"),
            ("By hand", "2026-03-06T10:00:00", f"{TOTAL}\n{TAX}{BY_HAND}"),
        ]
        for subject, time, text in history:
            machine.write("shop/cart.js", text)
            repository.commit(subject, time)
        machine.write("shop/cart.js", f"{TOTAL}\n{TAX}{BY_HAND}{SHIPPING}")
        write_sessions(machine)
        machine.ingest()
        yield repository
