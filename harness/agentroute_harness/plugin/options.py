"""The command-line flags."""

from __future__ import annotations

from typing import Any

import pytest

_SHORT_FLAGS: pytest.StashKey[list[str]] = pytest.StashKey()
_FLAGS: dict[str, dict[str, Any]] = {
    "record": {
        "dest": "agentroute_record",
        "action": "store_const",
        "const": "missing",
        "help": "replay what still matches, and pay for and record the rest",
    },
    "rerecord": {
        "dest": "agentroute_record",
        "action": "store_const",
        "const": "all",
        "help": "pay for and record every model call again",
    },
    "max-spend": {
        "dest": "agentroute_max_spend",
        "type": float,
        "metavar": "USD",
        "help": "stop recording, and stop live tests, once this much is spent",
    },
    "max-age": {
        "dest": "agentroute_max_age",
        "metavar": "AGE",
        "help": "with --record, also renew recordings older than this, such as 30d",
    },
}


def add_long_flags(parser: pytest.Parser) -> None:
    """`--agentroute-record` and the like, which work whatever else is installed."""
    group = parser.getgroup("agentroute", "recording and replaying agents")
    for name, spec in _FLAGS.items():
        group.addoption(f"--agentroute-{name}", **spec | {"help": f"the same as --{name}"})


def add_short_flags(parser: pytest.Parser, config: pytest.Config) -> None:
    """`--record` and the like, unless a plugin or conftest has taken the name."""
    group = parser.getgroup("agentroute")
    flags = [f"--{name}" for name in _FLAGS]
    if not _are_free(parser, flags):
        flags = [flag for flag in flags if _are_free(parser, [flag])]
    for flag in flags:
        group.addoption(flag, **_FLAGS[flag.removeprefix("--")])
    config.stash[_SHORT_FLAGS] = flags


def record_flag(config: pytest.Config) -> str:
    """The flag that records in this project."""
    return "--record" if "--record" in config.stash.get(_SHORT_FLAGS, []) else "--agentroute-record"


def _are_free(parser: pytest.Parser, flags: list[str]) -> bool:
    try:
        return parser.parse_known_and_unknown_args(flags)[1] == flags
    except pytest.UsageError:  # One of them is known, and lacks its value.
        return False
