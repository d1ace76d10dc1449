"""`Agent(settings=...)`."""

from __future__ import annotations

import json
from typing import Any, NamedTuple, TypedDict


class Settings(TypedDict, total=False):
    """How a model is asked. It is a plain dict.

    Example:
        Agent("brief", model=..., settings=Settings(max_tokens=500, timeout=30))
    """

    temperature: float
    top_p: float
    top_k: int
    min_p: float
    frequency_penalty: float
    presence_penalty: float
    max_tokens: int
    seed: int
    stop: list[str]
    reasoning: dict[str, Any]
    provider: dict[str, Any]
    plugins: list[dict[str, Any]]
    cache_control: dict[str, Any]
    extra_body: dict[str, Any]
    """Further fields for the request body, sent to any server as they are."""
    timeout: float
    """Seconds that one model may take over one turn, retries included."""
    max_attempts: int
    """How often one model is asked before a transient fault is given up on."""


class RetryPolicy(NamedTuple):
    """The settings that say how long to keep asking one model. They are not sent."""

    timeout: float = 600.0
    max_attempts: int = 3


def check_settings(settings: Settings | None) -> None:
    """Raise ValueError for a setting that is unknown, or whose value cannot be used."""
    if not settings:
        return
    if unknown := settings.keys() - Settings.__optional_keys__:
        raise ValueError(
            f"Unknown setting {min(unknown)!r}. The settings are {', '.join(Settings.__annotations__)}. "
            "Put any other field of the request in extra_body."
        )
    try:
        _, policy = split_settings(settings, parallel_tools=True)
    except (TypeError, ValueError) as error:
        raise ValueError(f"settings must be plain JSON values: {error}") from None
    for name in ("reasoning", "provider", "cache_control", "extra_body"):
        if not isinstance(settings.get(name) or {}, dict):
            raise ValueError(f"The {name} setting must be a dict. Got {settings.get(name)!r:.80}.")
    match policy:
        case (int() | float() as timeout, int() as attempts) if timeout > 0 and attempts >= 1:
            return
    raise ValueError("The timeout setting must be a number above 0, and max_attempts 1 or more.")


def split_settings(settings: Settings | None, *, parallel_tools: bool) -> tuple[dict[str, Any], RetryPolicy]:
    """Part what shapes the answer, as plain JSON values, from how long to wait for it."""
    sent: dict[str, Any] = json.loads(json.dumps(settings, allow_nan=False)) if settings else {}
    policy = RetryPolicy(**{name: sent.pop(name) for name in RetryPolicy._fields if name in sent})
    if not parallel_tools:
        sent["parallel_tool_calls"] = False
    return sent, policy
