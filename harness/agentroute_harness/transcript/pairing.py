"""Pairing tool results with the calls that they answer."""

from __future__ import annotations

from itertools import groupby

from agentroute.models.base import Message


def in_call_order(messages: list[Message]) -> list[Message]:
    """`messages`, with the results of parallel tool calls in the order of the calls.

    Some frameworks send them in the order in which the tools finished, which differs from run to run.
    """
    ordered: list[Message] = []
    places: dict[str, int] = {}
    for are_results, group in groupby(messages, lambda message: message["role"] == "tool"):
        alike = list(group)
        if are_results:
            alike.sort(key=lambda result: places.get(result.get("tool_call_id", ""), len(places)))
        else:
            places = {call["id"]: place for place, call in enumerate(alike[-1].get("tool_calls") or [])}
        ordered += alike
    return ordered
