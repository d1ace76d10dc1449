"""Suggesting a model when OpenRouter does not know the one that was asked for."""

from __future__ import annotations

import re
from difflib import get_close_matches

_MOST_NAMES = 3


def near_names(slug: str) -> list[str]:
    """Names like `slug` in the installed genai-prices table.

    The table also keeps retired models. So for a name that it has, only later versions are offered.
    """
    from genai_prices.data_snapshot import get_snapshot

    known = {
        model.id
        for provider in get_snapshot().providers
        if provider.id == "openrouter"
        for model in provider.models
        if "/" in model.id and ":" not in model.id
    }
    slug = slug.partition(":")[0]
    if slug in known:
        later = [name for name in known if _line(name) == _line(slug) and _version(name) > _version(slug)]
        return sorted(later, key=_version, reverse=True)[:_MOST_NAMES]
    by_short_name = {name.partition("/")[2]: name for name in sorted(known)}
    close = get_close_matches(slug.rpartition("/")[2].lower(), by_short_name, n=_MOST_NAMES, cutoff=0.7)
    return [by_short_name[short] for short in close]


def _line(name: str) -> list[str]:
    """The words of a name, which are the same for `claude-3.5-sonnet` and `claude-sonnet-5`."""
    return sorted(re.findall(r"[a-z]{2,}", name))


def _version(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", name)]
