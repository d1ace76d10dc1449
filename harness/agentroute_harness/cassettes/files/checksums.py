"""A short checksum on each turn, which tells a true recording from a mixture that a merge has made.

Git may join one branch's prompt to the other branch's replies. No model ever gave those replies to that
prompt, so they must not be reused. Only the mending of a merge conflict looks at the checksums.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from typing import Any


def add_checks(document: dict[str, Any]) -> None:
    for _, turn, check in _checks(document):
        turn["meta"]["check"] = check


def true_turns(document: dict[str, Any]) -> list[int]:
    """For each run of a parsed file, how many of its turns stand as they were recorded."""
    counts = [0] * len(document.get("runs", ()))
    broken: set[int] = set()
    for number, turn, check in _checks(document):
        if turn["meta"].get("check", check) != check:  # Format 1 has no checksums.
            broken.add(number)
        if number not in broken:
            counts[number] += 1
    return counts


def _checks(document: dict[str, Any]) -> Iterator[tuple[int, dict[str, Any], str]]:
    """Each turn, with its run's number and a checksum of it and of all that led up to it."""
    run_checks: list[int] = []
    for number, run in enumerate(document.get("runs", ())):
        check = _extended(0, _setup(document, run.get("setup", run["agent"])))
        for turn in run["turns"]:
            if "setup" in turn:
                check = _extended(check, _setup(document, turn["setup"]))
            repeated = [
                run_checks[sent["earlier"]["run"]] for sent in turn.get("send", ()) if "earlier" in sent
            ]
            check = _extended(check, [repeated, {name: turn[name] for name in turn if name != "meta"}])
            yield number, turn, f"{check >> 8:06x}"
        run_checks.append(check)


def _setup(document: dict[str, Any], key: str) -> object:
    setup = document["agents"][key]
    tools = setup.get("tools")
    return setup, [document["tools"][name] for name in tools] if isinstance(tools, list) else None


def _extended(check: int, value: object) -> int:
    return zlib.crc32(json.dumps(value).encode(), check)
