from conversations.truth.salvage import SalvagedEvent


def test_a_salvaged_event_keeps_a_field_that_a_later_release_added():
    saved = SalvagedEvent(number=300, text="hello").as_json() | {"effort": "high"}
    assert SalvagedEvent.from_json(saved).as_json() == saved
