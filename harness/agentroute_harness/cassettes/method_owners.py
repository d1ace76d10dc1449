"""Which object a `recorded` method was called on, when `self` is a service rather than data.

`Account("alice")` is not `Account("bob")`, but a client is the same one on another port. So only the scalars
that the object was made with count, less those that seem to belong to one machine or one run.
"""

from __future__ import annotations

import weakref
from functools import lru_cache
from types import FunctionType
from typing import Any

from agentroute.introspection import signature_of

from . import values
from .changes.containers import attributes, is_own_class
from .changes.steady import is_scalar, is_steady

_first_seen: dict[int, tuple[object, dict[str, Any]]] = {}
"""By its `id`: a service, or None if its end is watched for, and what it had at its first live call.

It is the process's, since a service may outlive a cassette."""


def made_with(service: object) -> dict[str, Any]:
    """The scalar attributes that bear the name of a constructor's parameter, as `self.name`."""
    names = _parameters(type(service))  # type: ignore[arg-type]
    held = attributes(service).items() if names else ()
    return {f"self.{name}": value for name, value in held if name.lstrip("_") in names and is_scalar(value)}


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
    steady = {name: value for name, value in now.items() if is_steady(name, value)}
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
