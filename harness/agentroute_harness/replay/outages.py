"""Failures that say nothing about the agent, and so must not end up in a cassette."""

from __future__ import annotations

from .playhead import Playhead
from .tape import Tape, effects_of, is_passing_failure


def model_outage(heads: list[Playhead]) -> Exception | None:
    """A failure of the provider that was not made good by running the same prompt again afterwards."""
    if not any(head.outage for head in heads):
        return None
    last_began = {(head.node.run.agent, head.node.run.prompt): head.began for head in heads}
    unmended = (
        head for head in heads if last_began[head.node.run.agent, head.node.run.prompt] <= head.failed_at
    )
    return next((head.outage for head in unmended if head.outage), None)


def tool_outage(old: Tape, used: Tape) -> str | None:
    """A failure that a tool or a request met just now, and may well not meet next time."""
    replayed = {id(each) for each in (*old.http, *effects_of(old.runs))}
    replayed.update(id(each) for effect in effects_of(old.runs) for each in effect.http)
    effects = [effect for effect in effects_of(used.runs) if id(effect) not in replayed]
    for each in (*used.http, *(each for effect in effects for each in effect.http)):
        # A 403 is as often the answer to a bad request as to a bad key.
        if id(each) not in replayed and is_passing_failure(each) and each.get("status") != 403:
            why = each["raised"]["message"] if "raised" in each else f"HTTP {each['status']}"
            return f"{each['method']} {each['url']} failed: {why}"
    raised = next((effect.raised for effect in effects if effect.is_outage), None)
    return f"A recorded tool failed: {': '.join(raised)}" if raised else None
