"""Which object a `recorded` method was called on, when `self` is a service rather than data.

`Account("alice")` is not `Account("bob")`, but a client is the same one on another port. So only the scalars
that the object was made with count, less those that seem to belong to one machine or one run.
"""

from __future__ import annotations

import os
import re
import weakref
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from types import FunctionType
from typing import Any

from agentroute.introspection import signature_of

from ..libraries import is_own_class
from ..secrets.finding.looks import Look, look_of
from ..secrets.finding.names import kind_of
from . import values
from .arguments import attributes

_UNSTEADY_WORD = re.compile(
    "host|hostname|server|port|url|uri|endpoint|dsn|path|dir|directory|folder|root|home|cwd|pid|worker"
    "|key|token|secret|password|signing|salt|pin|session|run|trace|request|seed|timeout|retries|attempts|calls|counter"
    "|time|timestamp|clock|now|today|at|started|created|updated|elapsed|seconds|duration|latency",
    re.IGNORECASE,
)
_UNSTEADY_TEXT = re.compile(
    r"""
      ^(/|~|[A-Za-z]:[\\/]|\\\\)                                          # A path.
    | :// | ^(localhost|\d+(\.\d+){3})(:\d+)?$ | ^[\w.-]+:\d{2,5}$      # An address.
    | (?=[a-f]*\d)[\da-f]{6} | \btmp\w{8} | \d{4}-\d\d-\d\d             # A made-up name, or a date.
    """,
    re.VERBOSE,
)
_YEAR_2001 = 1e9
"""A number from here on is most likely a reading of the clock."""

_first_seen: dict[int, tuple[object, dict[str, Any]]] = {}
"""By its `id`: a service, or None if its end is watched for, and what it had at its first live call.

It is the process's, since a service may outlive a cassette."""


def made_with(service: object) -> dict[str, Any]:
    """The scalar attributes that bear the name of a constructor's parameter, as `self.name`."""
    names = _parameters(type(service))  # type: ignore[arg-type]
    held = attributes(service).items() if names else ()
    return {f"self.{name}": value for name, value in held if name.lstrip("_") in names and _is_scalar(value)}


def identity_to_store(service: object) -> dict[str, Any]:
    """Those of `made_with` that a replay will have too, as plain data. One that has changed may not be."""
    now = made_with(service)
    if now and id(service) not in _first_seen:
        try:
            weakref.finalize(service, _first_seen.pop, id(service), None)
            _first_seen[id(service)] = None, now
        except TypeError:  # It is kept instead, so that no other object gets its id.
            _first_seen[id(service)] = service, now
    _, first = _first_seen.get(id(service), (None, now))
    steady = {name: value for name, value in now.items() if _is_steady(name, value)}
    return values.store_what_can_be(
        {name: steady[name] for name in steady if (name, steady[name]) in first.items()}
    )


@lru_cache(maxsize=256)
def _parameters(kind: type) -> frozenset[str]:
    names: set[str] = set()
    for base in filter(is_own_class, kind.__mro__):
        names.update(vars(base).get("__pydantic_fields__", ()))
        if isinstance(constructor := vars(base).get("__init__"), FunctionType):
            names.update(signature_of(constructor).parameters)
    return frozenset(name.lstrip("_") for name in names)


def _is_scalar(value: object) -> bool:
    """Whether `value` names or measures something. A flag, a date or a UUID may be new on each run."""
    return value is None or (
        isinstance(value, str | int | float | Decimal | Enum) and type(value) is not bool
    )


def _is_steady(name: str, value: object) -> bool:
    """Whether nothing in a scalar or its name suggests that it belongs to one machine or one run."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    if kind_of(name) or any(map(_UNSTEADY_WORD.fullmatch, words)):
        return False
    if isinstance(value, str):
        may_be_secret = look_of(value) >= Look.JUMBLE
        return not (may_be_secret or _UNSTEADY_TEXT.search(value) or value in os.environ.values())
    return not (isinstance(value, int | float) and value >= _YEAR_2001)
