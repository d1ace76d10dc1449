"""The ways in which a model request may differ from its recording, and still be the same request."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from itertools import groupby
from typing import Any, cast

from agentroute.models.base import Message

from ..transcript.model import RequestConfig, RequestDelta

# Format 1 did not store these, which come from a request's URL and headers.
_LATER_SETTINGS = ("deployment", "betas")


def comparable_requests(recorded: RequestDelta, live: RequestDelta) -> tuple[RequestDelta, RequestDelta]:
    """Both requests without what plays no part in matching. Those that need no change are returned as is."""
    unrecorded = [name for name in _LATER_SETTINGS if name not in recorded.config.settings]
    live = _without_settings(live, unrecorded)
    if recorded.added == live.added:
        return recorded, live
    return replace(recorded, added=_by_position(recorded.added)), replace(
        live, added=_by_position(live.added)
    )


def _without_settings(request: RequestDelta, names: Collection[str]) -> RequestDelta:
    settings = request.config.settings
    if settings.keys().isdisjoint(names):
        return request
    config: RequestConfig = replace(
        request.config, settings={k: v for k, v in settings.items() if k not in names}
    )
    return replace(request, config=config)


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
        ordered += alike
    return cast(list[Message], ordered)
