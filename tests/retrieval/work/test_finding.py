import pytest

from retrieval.search import query
from retrieval.work.finding import StemmedText

TEXT = StemmedText("The author is rounding taxes in parseInvoice for the café\nsrc/tax_rules.py\nC++ 税金の計算")


@pytest.mark.parametrize(
    "words", ["rounded", "tax", "auth*", "invoice", "parseInvoice", "cafe", '"rounding tax"', "tax_rules.py", "税金"]
)
def test_a_stream_is_found_by_what_the_index_would_match(words):
    assert TEXT.holds(query.parse(words).terms[0])


@pytest.mark.parametrize("words", ["auth", "ound", '"taxes rounding"', "rules.js"])
def test_part_of_a_word_or_of_a_phrase_is_no_match(words):
    assert not TEXT.holds(query.parse(words).terms[0])
