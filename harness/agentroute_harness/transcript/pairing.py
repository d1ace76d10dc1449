"""Pairing tool results with the calls that they answer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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


def with_whole_replies(messages: list[Message], siblings: Mapping[str, Sequence[str]]) -> list[Message]:
    """`messages`, with a reply's parallel tool calls in one message again, followed by their results.

    Some code sends each call back next to its result, so that one turn looks like several.

    Args:
        siblings: By the id of each parallel call, the ids of all the calls of its reply.
    """
    whole: list[Message] = []
    start = 0
    while start < len(messages):
        ids = siblings.get(_only_call_id(messages[start]), [])
        pairs = messages[start : start + 2 * len(ids)]
        asks, results = pairs[::2], pairs[1::2]
        answered = [result.get("tool_call_id") for result in results]
        is_one_reply = list(map(_only_call_id, asks)) == answered and set(answered) == set(ids)
        if ids and is_one_reply and not any(map(_says_more, asks[1:])):
            whole += in_call_order([_joined(asks, ids), *results])
            start += len(pairs)
        else:
            whole.append(messages[start])
            start += 1
    return whole


def _only_call_id(message: Message) -> str:
    calls = message.get("tool_calls") or []
    return calls[0]["id"] if len(calls) == 1 else ""


def _says_more(ask: Message) -> bool:
    """Whether it has text or reasoning beside its call, which joining would lose."""
    return any(value for name, value in ask.items() if name not in ("role", "tool_calls"))


def _joined(asks: list[Message], ids: Sequence[str]) -> Message:
    """The first of `asks`, with the calls of all."""
    calls = (ask["tool_calls"][0] for ask in asks)
    return {**asks[0], "tool_calls": sorted(calls, key=lambda call: ids.index(call["id"]))}
