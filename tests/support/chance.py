"""Keeping chance out of a search of a cassette, where a timestamp may hold the digits of a short secret."""

import re

_CHOSEN_BY_CHANCE = re.compile(
    r"""
    \d{4}-\d\d-\d\dT[\d:.]+                          # a timestamp
    | (?<=127\.0\.0\.1:)\d+                          # a port
    | (?<=call_)\d+                                  # the server's count of tool calls
    | \b(?:check|seconds|after)"?:[ ]?"?[\da-f.]+    # check digits, and how long something took
    """,
    re.VERBOSE,
)


def without_chance(text):
    return _CHOSEN_BY_CHANCE.sub("?", text)
