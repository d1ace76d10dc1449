"""Numbers in text: the ways in which their digits are grouped, and where one begins and ends."""

from __future__ import annotations

import re

_NARROW_SPACES = "\xa0\u2007\u2009\u202f"
# The comma may be in LaTeX, and the apostrophe is Swiss.
_SIGN = rf"(?:,|\{{,\}}|\\,|,\\!|['\u2019\u066c{_NARROW_SPACES}])"
_GROUPED = (
    rf"\d{{1,3}}(?:{_SIGN}\d{{3}})++"  # 1,234,567
    r"|\d{1,2}(?:,\d\d(?!\d))++,\d{3}"  # 12,34,567
    r"|\d{1,3}(?:\.\d{3}){2,}+|\d{1,3}\.\d{3}(?=,\d\d?(?!\d))"  # 1.234.567 and 1.234,50
    r"|(?<!\d )(?:\d\d?(?: \d{3})++|\d{3}(?= 0)(?: \d{3})++)"  # 12 500 and 100 000
)
# "100 200" may be two numbers, and "8.000" may be eight.
_PERHAPS_GROUPED = r"(?<!\d )\d{3}(?: \d{3})++|\d{1,3}\.(?:000|\d{3}(?=\s?€))|(?<=€)\d{1,3}\.\d{3}"

# A "-" or "." belongs to a number only where a word could begin, so not in "3-4" or "order-4".
_WORD_START = r"""(?:^|[\s(\[{:;=,$€£"'`*~<>≈]|\\[nrt])"""
_ENDS_IN_MINUS = rf"{_WORD_START}-[$€£]?$"


def number_readings(text: str) -> list[str]:
    """`text` with its numbers ungrouped: once, or twice where some digits may or may not be one number."""
    sure = _ungrouped(text, _GROUPED)
    return list(dict.fromkeys([sure, _ungrouped(sure, _PERHAPS_GROUPED)]))


def is_whole_number(text: str, start: int, part: str) -> bool:
    """Whether a number at either end of `part`, found at `start`, is no piece of a different one."""
    before, after = text[max(start - 5, 0) : start], text[start + len(part) : start + len(part) + 40]
    if part[0].isdecimal():
        is_last_group = re.search(r"\d,$", before) and re.match(r"\d{3}(?!\d)", part + after)
        if is_last_group or re.search(rf"\d\.?$|{_WORD_START}\.$|{_ENDS_IN_MINUS}", before):
            return False
    elif (re.match(r"[$€£]\d", part) and re.search(_ENDS_IN_MINUS, before)) or (
        re.match(r"-\d", part) and before[-1:].isdecimal()
    ):
        return False
    if not part[-1].isdecimal():
        return True
    if re.search(r"\d\.\d+$", part):
        return not re.match(r"0*[1-9]", after)
    return not re.match(r"\d|\.0*[1-9]|,\d{3}\b", after)


def _ungrouped(text: str, grouped: str) -> str:
    number = rf"(?=[1-9])(?<![\d.])(?<!\d,)(?P<whole>{grouped})(?!\d|\.\d+\.\d)(?P<cents>,\d\d?(?!\d))?"
    return re.sub(number, _digits, text)


def _digits(number: re.Match[str]) -> str:
    cents = number["cents"] or ""
    # After groups that are not parted by commas, a comma is the decimal point.
    return re.sub(r"\D", "", number["whole"]) + (cents if "," in number["whole"] else cents.replace(",", "."))
