"""The ways in which a model request may differ from its recording, and still be the same request."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, cast

from agentroute.models.base import Message

from ..text import plain_spelling
from ..transcript.model import RequestConfig, RequestDelta

# Format 1 did not store these, which come from a request's URL and headers.
_LATER_SETTINGS = frozenset(("deployment", "betas"))
# The fields inside these are stored as settings of their own.
_LIFTED = ("generationConfig", "inferenceConfig", "toolConfig", "options")


def comparable_requests(
    recorded: RequestDelta, live: RequestDelta, ignore_fields: Sequence[str] = ()
) -> tuple[RequestDelta, RequestDelta]:
    """Both requests without what plays no part in matching. Those that need no change are returned as is."""
    unrecorded = _LATER_SETTINGS.intersection(live.config.settings).difference(recorded.config.settings)
    if ignored := [*unrecorded, *ignore_fields]:
        recorded, live = (
            RequestDelta(_without(each.config, ignored), each.added, each.keep) for each in (recorded, live)
        )
    if recorded.added != live.added:
        recorded, live = (each.adding(_by_position(each.added)) for each in (recorded, live))
    return recorded, live


def _without(config: RequestConfig, fields: list[str]) -> RequestConfig:
    config = replace(config)
    for field in fields:
        name, *inner = field.split(".")
        if name in _LIFTED and inner:
            name, *inner = inner
        if name == "model":
            config.models = [""] * len(config.models)
        elif name == "tools":
            config.tools = []
            for setting in ("tool_options", "server_tools"):
                config.settings = _pruned(config.settings, [setting])
        elif name in ("instructions", "system", "systemInstruction"):
            config.instructions, config.settings = "", _pruned(config.settings, ["system"])
        elif field in ("response_format", "text.format", "format"):
            config.output = None
        else:
            config.settings = _pruned(config.settings, [name, *inner])
            if "extra_body" in config.settings:  # An `Agent` sends these as fields of the request itself.
                config.settings = _pruned(config.settings, ["extra_body", name, *inner])
    return config


def _pruned(settings: dict[str, Any], path: list[str]) -> dict[str, Any]:
    """`settings` without the value at `path`, and without an object that this leaves empty."""
    name, *inner = path
    pruned = {}
    for key, value in settings.items():
        if plain_spelling(key) != plain_spelling(name) or (inner and not isinstance(value, dict)):
            pruned[key] = value
        elif inner and (left := _pruned(value, inner)):
            pruned[key] = left
    return pruned


def _by_position(messages: list[Message]) -> list[Message]:
    """`messages` with tool calls numbered in place of their ids, and the results of each turn in one order.

    Some clients make up new ids on each run. And format 1 holds results in the order in which they were sent.
    """
    numbers: dict[str, str] = {}
    renamed: list[dict[str, Any]] = []
    for position, message in enumerate(messages):
        copy: dict[str, Any] = dict(message)
        if calls := message.get("tool_calls"):
            numbers |= {call["id"]: f"call {position}.{place}" for place, call in enumerate(calls)}
            copy["tool_calls"] = [{**call, "id": numbers[call["id"]]} for call in calls]
        if isinstance(options := copy.get("call_options"), dict):
            copy["call_options"] = {numbers.get(call_id, call_id): each for call_id, each in options.items()}
        if (answered := str(message.get("tool_call_id"))) in numbers:
            copy["tool_call_id"] = numbers[answered]
        renamed.append(copy)
    ordered: list[dict[str, Any]] = []
    for are_results, group in groupby(renamed, lambda message: message["role"] == "tool"):
        alike = list(group)
        if are_results:
            alike.sort(key=lambda result: str(result.get("tool_call_id")))
            # A client marks for the cache whichever result it sends last.
            marks = [result.pop("cache_control") for result in alike if "cache_control" in result]
            alike[-1]["cache_control"] = marks
        ordered += alike
    return cast(list[Message], ordered)
