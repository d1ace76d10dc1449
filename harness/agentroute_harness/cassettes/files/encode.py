"""From a `Transcript` to a cassette's document, in which nothing stands twice."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

from agentroute.models.base import RequestedCall, assistant_message, requested_call
from agentroute.tool_calls import tool_message

from ...transcript.model import (
    DeadlineRecord,
    Exchange,
    FunctionRecord,
    Order,
    RequestConfig,
    RunRecord,
    ToolResult,
    Transcript,
    Turn,
)
from .document import FORMAT
from .history import EXCERPT_ROLE
from .yaml_style import OneLine

Share = Callable[[str, Any], str | None]
"""Given a kind of shared part and a value, the name of the part that holds it, or None to keep it inline."""


def encode(transcript: Transcript, share: Share = lambda kind, value: None) -> dict[str, Any]:
    encoder = _Encoder(share)
    runs = list(map(encoder.run, transcript.runs))
    functions = list(map(encoder.function, transcript.functions))
    toolsets = {name: encoder.tool_list(tools) for name, tools in sorted(transcript.toolsets.items())}
    return _filled(
        format=FORMAT,
        owner=transcript.owner,
        agents=encoder.agents.entries,
        tools=encoder.tools.entries,
        toolsets=toolsets,
        runs=runs,
        http=list(map(_exchange, transcript.http)),
        functions=functions,
        deadlines=list(map(_deadline, transcript.deadlines)),
        work=[OneLine(place=each.place, seconds=each.seconds, order=each.order) for each in transcript.work],
    )


class _Table:
    """Entries stored once each: under their name, or `name (2)` when that is taken by another."""

    def __init__(self) -> None:
        self.entries: dict[str, Any] = {}
        self._keys: dict[tuple[str, str], str] = {}
        self._taken: Counter[str] = Counter()

    def key_for(self, name: str, entry: Any) -> str:
        identity = name, json.dumps(entry)
        if identity not in self._keys:
            key = name
            while key in self.entries:
                self._taken[name] += 1
                key = f"{name} ({self._taken[name] + 1})"
            self.entries[key], self._keys[identity] = entry, key
        return self._keys[identity]


class _Encoder:
    """Encodes the runs of one document, and gathers their setups and tools in its two tables."""

    def __init__(self, share: Share) -> None:
        self.agents, self.tools = _Table(), _Table()
        self._share = share

    def tool_list(self, tools: list[Any]) -> Any:
        return self._reference("tools", tools) or [self.tools.key_for(tool["name"], tool) for tool in tools]

    def run(self, run: RunRecord) -> dict[str, Any]:
        config = run.turns[0].request.config
        key = self._setup_key(run.agent, config)
        turns = []
        unanswered: list[RequestedCall] = []
        url = ""
        for turn in run.turns:
            entry = self._turn(turn, unanswered)
            if turn.url != url:
                entry["meta"]["url"] = url = turn.url
            if turn.request.config != config:
                config = turn.request.config
                entry = {"setup": self._setup_key(run.agent, config), **entry}
            turns.append(entry)
            unanswered = list(turn.reply.tool_calls)
        return _filled(
            agent=run.agent,
            setup=None if key == run.agent else key,
            role=None if run.role == "agent" else run.role,
            caller=run.caller,
            session=run.session or None,
            origin=run.origin or None,
            order=run.order,
            turns=turns,
            error=run.error,
        )

    def function(self, call: FunctionRecord) -> dict[str, Any]:
        entry = _filled(function=call.name, arguments=call.arguments)
        if call.returned is not None:  # An empty list is a result like any other.
            entry["returned"] = call.returned
        return entry | _filled(
            raised=call.raised and _filled(**call.raised),
            changed=call.changed,
            suspect=call.is_suspect or None,
            asker=call.asker or None,
            cancelled_after=call.cancelled_after,
            order=call.order,
            runs=list(map(self.run, call.runs)),
            meta=OneLine(_filled(date=call.recorded_at, tool_call=call.tool_call_id or None)),
        )

    def _reference(self, kind: str, value: Any) -> OneLine | None:
        name = self._share(kind, value) if value else None
        return OneLine({"$shared": name}) if name else None

    def _setup_key(self, agent: str, config: RequestConfig) -> str:
        entry = _filled(
            instructions=self._reference("instructions", config.instructions) or config.instructions or None,
            tools=self.tool_list(config.tools),
            settings=config.settings,
        )
        if config.output is not None:
            entry["output"] = self._reference("output", config.output) or config.output
        model = config.models[0] if len(config.models) == 1 else config.models
        return self.agents.key_for(agent, {"model": model, **entry})

    def _turn(self, turn: Turn, unanswered: list[RequestedCall]) -> dict[str, Any]:
        reply, failure = turn.reply, turn.failure
        calls = [
            requested_call(call["id"], call["function"]["name"], call["function"]["arguments"])
            for call in reply.tool_calls
        ]
        plain = assistant_message(reply.text, calls)
        extra = {
            key: value for key, value in reply.message.items() if key not in plain or plain.get(key) != value
        }
        return _filled(
            keep=turn.request.keep,
            send=[self._sent(message, unanswered) for message in turn.request.added],
            reply=reply.text or None,
            calls=[self._call(call, result) for call, result in zip(calls, turn.tool_results, strict=True)],
            answer=turn.is_answer or None,
            resumed=turn.resumed or None,
            finish=None if reply.finish == "stop" else reply.finish,
            error=failure and {"kind": failure.kind, "status": failure.status, "message": failure.message},
            extra=extra,
            meta=_meta(turn),
            wire=turn.wire and {name: _compact(name, part) for name, part in turn.wire.items()},
        )

    def _call(self, call: RequestedCall, result: ToolResult) -> dict[str, Any]:
        entry: dict[str, Any] = {"tool": call["function"]["name"], "arguments": call["function"]["arguments"]}
        if result.ran is not True:
            entry["ran"] = result.ran
        return entry | _filled(
            order=result.order,
            cancelled_after=result.cancelled_after,
            result=result.text,
            returned=result.returned,
            raised=result.raised and {"type": result.raised[0], "message": result.raised[1]},
            changed=result.changed,
            suspect=result.is_suspect or None,
            http=list(map(_exchange, result.http)),
            runs=list(map(self.run, result.runs)),
        )

    def _sent(self, message: Any, unanswered: list[RequestedCall]) -> dict[str, Any]:
        """One entry of `send`. A result takes its call off `unanswered`."""
        content = message.get("content")
        if unanswered and isinstance(content, str) and message == tool_message(unanswered[0], content):
            return {"tool": unanswered.pop(0)["function"]["name"], "result": content}
        if message["role"] == EXCERPT_ROLE:
            return {"earlier": OneLine(run=message["run"], start=message["start"], stop=message["stop"])}
        if content is not None and message == {"role": "user", "content": content}:
            return {"user": content}
        if message["role"] in ("system", "developer"):  # A prompt in parts, or a second one.
            return {"message": self._reference("message", message) or message}
        return {"message": message}


def _exchange(exchange: Exchange) -> Exchange:
    """As an `Order`, its order is written on one line."""
    return exchange | {"order": Order(*exchange["order"])} if "order" in exchange else exchange


def _deadline(record: DeadlineRecord) -> OneLine:
    time_left = {str(ended): seconds for ended, seconds in record.time_left.items()}
    return OneLine(
        place=record.place,
        seconds=record.seconds,
        after=record.after,
        time_left=time_left,
        order=record.order,
    )


def _meta(turn: Turn) -> OneLine:
    """All that changes at every recording, on one line, so that the rest of a diff is what matters."""
    reply, usage = turn.reply, turn.reply.usage
    counts = _filled(
        model=reply.model,
        provider=reply.provider,
        input=usage.input_tokens,
        output=usage.output_tokens,
        cached=usage.cached_tokens or None,
        cache_write=usage.cache_write_tokens or None,
        reasoning=usage.reasoning_tokens or None,
    )
    rest = _filled(
        cost_at_least=usage.total_cost_usd if usage.unpriced_calls and usage.total_cost_usd else None,
        list_price=reply.list_price and list(reply.list_price),
        billed=None if usage.model_calls else False,
        seconds=reply.seconds,
        date=turn.recorded_at,
        fallback=turn.fallback or None,
        ids=[call["id"] for call in reply.tool_calls],
        chunks=turn.chunks,
        order=turn.order,
        arrivals=[list(arrival) for arrival in turn.arrivals.items()],
    )
    return OneLine(counts | {"cost": usage.cost} | rest)


def _compact(name: str, part: Any) -> Any:
    """What only an SDK reads takes few lines, to leave the transcript readable."""
    if name == "events" and isinstance(part, list):
        return [OneLine(event) if isinstance(event, dict) else event for event in part]
    return OneLine(part) if isinstance(part, dict) and name != "texts" else part


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}
