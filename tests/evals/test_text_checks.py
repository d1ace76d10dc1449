"""Text checks go by how a text looks, by whole numbers, and from the start of a word."""

import unicodedata

import pytest

from agentroute_harness import Outcome, checks


def passes(check, output):
    return check(Outcome(output)).passed


@pytest.mark.parametrize(
    ("part", "text"),
    [
        *(
            ("8000", f"It is {number}.")
            for number in ("$8,000", "8 000", "8\u202f000", "8'000", "8{,}000", "8.000 €")
        ),
        ("8,000", "8000 in all"),
        ("$8000", "$8,000.00"),
        ("1234567", "12,34,567"),
        ("1234567.5", "1.234.567,50"),
        ("-8000", "\u22128,000"),
        ("200", "scores 100 200 300"),
        ("100200", "100 200 people"),
        ("22 123 456", "+47 22 123 456"),
        ("168", "192.168.100.200 or 168"),
        ("no", "No, it is not."),
        ("no", "**no**"),
        ("correct", "You answered correctly"),
        ("kg", "5kg"),
        ("Bob", "Bob's"),
        ("東京", "私は東京に住む"),
        ("AI", "生成AIの話"),
        ("서울", "서울입니다"),
        ("да", "Да, конечно"),
    ],
)
def test_contains_finds(part, text):
    assert passes(checks.Contains(part), text)
    assert not passes(checks.NotContains(part), text)


@pytest.mark.parametrize(
    ("part", "text"),
    [
        *(
            (piece, text)
            for piece in ("8", "500")
            for text in ("8,500", "8 500", "8\xa0500", "8'500", "8.500.000")
        ),
        ("8000", "18,000"),
        ("8000", "8,000,000"),
        ("8000", "8,000.5"),
        ("8000", "-8,000"),
        ("no", "as far as I know"),
        ("no", "not now"),
        ("can", "I can\u2019t"),
        ("correct", "incorrect"),
        ("да", "когда"),
        ("ber", "über"),
    ],
)
def test_contains_finds_no_piece_of_a_number_or_word_but_not_contains_does(part, text):
    assert not passes(checks.Contains(part), text)
    assert not passes(checks.NotContains(part), text)


@pytest.mark.parametrize(("part", "text"), [("3142", "3.142"), ("22", "2²"), ("cafe", "café")])
def test_what_looks_different_is_different(part, text):
    assert not passes(checks.Contains(part), text)


@pytest.mark.parametrize(
    "pair",
    [
        ("I can't", "I can\u2019t"),
        ('say "yes"', "say \u201cyes\u201d"),
        ("Zoë Müller", unicodedata.normalize("NFD", "Zoë Müller")),
        ("e-mail", "e\u2011mail"),
        ("refund", "re\u200bfu\xadnd"),
        ("office", "o\ufb03ce"),
        ("ABC", "\uff21\uff22\uff23"),
        ("password", "p\u0430ssword"),
        ("wait...", "wait…"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_text_that_looks_the_same_is_the_same_in_every_check(pair, order):
    wanted, got = pair[::order]

    assert passes(checks.Contains(wanted, case_sensitive=True), got)
    assert not passes(checks.NotContains(wanted), got)
    assert passes(checks.Equals(wanted), got)
    assert passes(checks.Matches(f"^{wanted}$"), got)
    assert passes(checks.Fields(names=[wanted]), {"names": [got]})


def test_a_pattern_may_name_a_character_by_its_number():
    assert passes(checks.Matches(r"\u2019"), "can\u2019t")
    assert not passes(checks.Matches(r"\u2019"), "can't")


def test_equals_reads_a_grouped_number():
    assert passes(checks.Equals(8000), "8,000")
    assert passes(checks.Equals("8000"), "8,000")
    assert passes(checks.Equals([1, 200]), "[1,200]")
    assert not passes(checks.Equals(8), "8,000")
