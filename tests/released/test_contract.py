from pathlib import Path

from tests.released.contract.facts import public_facts
from tests.released.contract.shapes import fields_of, object_facts

RELEASES = sorted((Path(__file__).parent / "contract").glob("*.txt"))
# Connectors need `query` to be listed as required. A call without it is still answered, as test_oauth.py checks.
CORRECTED = {"tool search requires only []"}


def test_everything_that_a_release_made_public_still_holds(machine):
    promised = {fact for release in RELEASES for fact in release.read_text().splitlines()}
    assert promised
    assert sorted(promised - CORRECTED - public_facts(machine)) == []


def test_a_new_field_keeps_every_fact():
    assert set(fields_of({"id": 1})) < set(fields_of({"id": 2, "name": "new"}))


def test_a_field_of_another_type_breaks_a_fact():
    assert set(fields_of({"id": 1})) - set(fields_of({"id": "1"})) == {"$.id is a number"}


def test_a_newly_required_parameter_breaks_a_fact():
    released = {"properties": {"id": {"type": "string"}}}
    assert set(object_facts(released)) - set(object_facts(released | {"required": ["id"]})) == {"requires only []"}
