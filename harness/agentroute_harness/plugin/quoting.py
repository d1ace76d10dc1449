"""Whether a test spells out a prompt, which tells whose a recording is without running the test."""

from __future__ import annotations

from functools import lru_cache

import pytest

from ..transcript.model import Transcript

_DEEPEST = 4


def quoted_share(item: pytest.Item, transcript: Transcript) -> float:
    """How much of a prompt in `transcript` one string of the test holds, from 0 to 1."""
    prompts, texts = (run.prompt for run in transcript.runs if run.prompt), _texts_of(item)
    return max((len(text) / len(prompt) for prompt in prompts for text in texts if text in prompt), default=0)


@lru_cache(maxsize=2**16)
def _texts_of(item: pytest.Item) -> frozenset[str]:
    """The strings in a test's parameters, in its function, and in the constants that it names."""
    values: list[object] = [getattr(getattr(item, "callspec", None), "params", None)]
    function = getattr(item, "function", None)
    if code := getattr(function, "__code__", None):
        named = map(getattr(function, "__globals__", {}).get, code.co_names)
        values += [*code.co_consts, *(value for value in named if isinstance(value, str))]
    texts: set[str] = set()
    for _ in range(_DEEPEST):
        texts.update(value for value in values if isinstance(value, str))
        values = [member for value in values for member in _members(value)]
    return frozenset(texts)


def _members(value: object) -> list[object]:
    if isinstance(value, list | tuple):
        return list(value)
    fields = value if isinstance(value, dict) else getattr(value, "__dict__", None)
    return list(fields.values()) if isinstance(fields, dict) else []
