"""Settings as each kind of server takes them. One that cannot be sent is an error, never left out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..endpoints import Endpoint

__tracebackhide__ = True

_OPENROUTER_ONLY = ("provider", "plugins", "cache_control")
_NOT_READ_BY_OLLAMA = ("top_k", "min_p")
_ABOUT_HOSTS = ("provider", "cache_control")


def sent_settings(endpoint: Endpoint, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The body's fields for `settings`, `extra_body` aside. Raises ValueError for one that has none."""
    fields = {name: value for name, value in settings.items() if name != "extra_body"}
    if endpoint.is_openrouter:
        return fields
    is_ollama = endpoint.server == "ollama"
    for name in (*_OPENROUTER_ONLY, *(_NOT_READ_BY_OLLAMA if is_ollama else ())):
        if fields.pop(name, None):
            raise _unsendable(endpoint, name)
    if reasoning := fields.pop("reasoning", None):
        effort = _effort(endpoint, reasoning)
        fields |= {"reasoning": {"effort": effort}} if is_ollama else {"reasoning_effort": effort}
    return fields


def settings_in_chain(
    endpoint: Endpoint, chain: Sequence[Endpoint], settings: Mapping[str, Any]
) -> Mapping[str, Any]:
    """The settings that are meant for one model of a fallback chain.

    Beside an OpenRouter model, Ollama goes without the settings that choose and tune OpenRouter's hosts,
    since the user runs it. Any other server is one more host, which those settings could not bind.
    """
    if endpoint.server == "ollama" and any(other.is_openrouter for other in chain):
        return {name: value for name, value in settings.items() if name not in _ABOUT_HOSTS}
    return settings


def _effort(endpoint: Endpoint, reasoning: Mapping[str, Any]) -> Any:
    """The effort level that means the same as OpenRouter's `reasoning` object."""
    if others := reasoning.keys() - {"effort", "enabled"}:
        raise _unsendable(endpoint, f"reasoning.{min(others)}")
    if reasoning.get("enabled") is False:
        return "none"
    return reasoning.get("effort", "medium")


def _unsendable(endpoint: Endpoint, name: str) -> ValueError:
    return ValueError(
        f"The setting {name!r} cannot be sent to {endpoint.slug} at {endpoint.address}, which is not "
        "OpenRouter. Remove it, or move it into extra_body if that server does read it."
    )
