"""A Claude Code session that 85f6ca6 misread, with a note, and memories that cite its events. Its source is gone."""

from pathlib import Path

from tests.machine import unpack

FIXTURE = Path(__file__).with_name("format-1-reading") / "home.tar.xz"
# Each memory's title is in the words that it cites.
CITED = {
    "m616fb2b2b2": 300,
    "m072e81e90e": 500,
    "m6d09a25e64": 1300,
    "mbf44f40cff": 1401,
    "mf44e68efd7": 1500,
}


def test_the_next_ingest_corrects_the_reading_and_keeps_what_cites_it(machine):
    unpack(FIXTURE, machine.home)
    machine.ingest()
    events = machine.events("mended")
    assert [(event["kind"], event["text"], event["standing"]) for event in events] == [
        ("user", "The till rounds badly", None),
        ("assistant", "I can see why.", None),
        ("user", "Round down", "abandoned"),
        ("assistant", "Rounded down.", "abandoned"),
        ("user", "Round to even", None),
        ("user", "Keep the pennies", None),
        ("assistant", "Rounded to even.", None),
        ("user", "Test the refunds", None),
        ("system", "Another Claude session sent a message:", None),
        ("system", "Refunds pass", None),
        ("assistant", "All is", None),
    ]
    texts = {event["event"]: event["text"] for event in events}
    for memory_id, number in CITED.items():
        memory = machine.json("memory", "show", memory_id)
        assert memory["evidence"]["event"] == number
        assert memory["title"] in texts[number]
    assert [note["text"] for note in machine.json("note", "mended")["notes"]] == ["Ask the accountant"]
