"""Inputs, outputs and expected values as text that is the same on every run."""

from __future__ import annotations

import json
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from agentroute.prompt import PDF, Image

from ..files import digest
from ..text import steady_text


def plain(value: Any) -> Any:
    """`value` as JSON-like data."""
    if isinstance(value, Enum):
        return plain(value.value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, Image | PDF):
        return f"[{type(value).__name__} {digest(json.dumps(value.part))}]"
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "model_dump"):
        return plain(value.model_dump())
    if str(value) == object.__repr__(value):
        return plain(getattr(value, "__dict__", None)) or type(value).__name__
    return value.isoformat() if hasattr(value, "isoformat") else steady_text(str(value))


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    value = plain(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
