"""The command-line flags."""

from __future__ import annotations

import argparse
from contextlib import suppress
from typing import Any

import pytest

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
        "help": "stop recording once this much is spent",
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


def add_short_flags(parser: pytest.Parser) -> None:
    """`--record` and the like, unless a plugin or conftest has taken the name."""
    group = parser.getgroup("agentroute")
    taken = {
        name
        for other in (parser._anonymous, *parser._groups)
        for flag in other.options
        for name in flag.names()
    }
    for name, spec in _FLAGS.items():
        if f"--{name}" not in taken:
            with suppress(argparse.ArgumentError):
                group.addoption(f"--{name}", **spec)


def record_flag(config: pytest.Config) -> str:
    ours = config._parser.getgroup("agentroute").options
    return "--record" if any("--record" in flag.names() for flag in ours) else "--agentroute-record"
