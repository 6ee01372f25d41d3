import re

import pytest

from archive_project.cli import VERBS

ALL_VERBS = [verb for group in VERBS.values() for verb in group]


@pytest.mark.parametrize("arguments", [[], ["--help"], ["-h"], ["help"]])
def test_the_help_fits_one_screen_and_names_every_verb(machine, arguments):
    text = machine.run(*arguments).out
    lines = text.splitlines()
    assert len(lines) < 24
    assert max(map(len, lines)) <= 80
    assert re.findall(r"^  (\w+)", text, re.MULTILINE)[:2] == ["setup", "search"]
    assert set(ALL_VERBS) <= set(re.findall(r"\w+", text))


def test_the_long_help_sums_up_every_verb(machine):
    assert re.findall(r"^  (\w+) +\S", machine.run("help", "--all").out, re.MULTILINE) == ALL_VERBS


@pytest.mark.parametrize(("typed", "advice"), [("serach", "`threadark search`?"), ("xylophone", "search WORD")])
def test_a_word_that_is_no_verb_gets_short_advice(machine, typed, advice):
    message = machine.run(typed, expect=2).err
    assert advice in message
    assert len(message.splitlines()) == 2
