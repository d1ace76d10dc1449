"""From a `Transcript` to a cassette's document, in which nothing stands twice."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

from agentroute.models.base import Message, RequestedCall, assistant_message, message_text, requested_call
from agentroute.tool_calls import tool_message

from ...transcript.model import RequestConfig, RunRecord, ToolResult, Transcript, Turn
from .document import FORMAT
from .emit import OneLine


def encode(tape: Transcript) -> dict[str, Any]:
    encoder = _Encoder(tape)
    runs = []
    for number, run in enumerate(tape.runs):
        runs.append(encoder.run(run))
        encoder.offer_as_history(number, run)
    toolsets = {name: encoder.tool_keys(tools) for name, tools in sorted(tape.toolsets.items())}
    return _filled(
        format=FORMAT,
        owner=tape.owner,
        agents=encoder.agents.entries,
        tools=encoder.tools.entries,
        toolsets=toolsets,
        runs=runs,
        http=tape.http,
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
    def __init__(self, tape: Transcript) -> None:
        self.agents, self.tools = _Table(), _Table()
        self._last_seen: dict[tuple[str, str], tuple[int, list[Message], int]] = {}

    def tool_keys(self, tools: list[Any]) -> list[str]:
        return [self.tools.key_for(tool["name"], tool) for tool in tools]

    def offer_as_history(self, number: int, run: RunRecord) -> None:
        messages = run.messages()
        for position in reversed(range(len(messages))):
            self._last_seen[_sketch(messages[position])] = number, messages, position

    def run(self, run: RunRecord) -> dict[str, Any]:
        setup = run.turns[0].request.config
        key = self._setup_key(run.agent, setup)
        turns = []
        unanswered: list[RequestedCall] = []
        for turn in run.turns:
            changed = (
                {}
                if turn.request.config == setup
                else {"setup": self._setup_key(run.agent, turn.request.config)}
            )
            turns.append(changed | self._turn(turn, unanswered))
            setup, unanswered = turn.request.config, list(turn.reply.tool_calls)
        return _filled(
            agent=run.agent,
            setup=None if key == run.agent else key,
            caller=run.caller,
            session=run.session or None,
            origin=run.origin or None,
            turns=turns,
        )

    def _setup_key(self, agent: str, setup: RequestConfig) -> str:
        entry = _filled(
            model=setup.models[0] if len(setup.models) == 1 else setup.models,
            instructions=setup.instructions or None,
            tools=self.tool_keys(setup.tools),
            settings=setup.settings,
        )
        return self.agents.key_for(agent, entry if setup.output is None else entry | {"output": setup.output})

    def _turn(self, turn: Turn, unanswered: list[RequestedCall]) -> dict[str, Any]:
        reply = turn.reply
        calls = [
            requested_call(c["id"], c["function"]["name"], c["function"]["arguments"])
            for c in reply.tool_calls
        ]
        plain = assistant_message(reply.text, calls)
        failure = turn.failure
        return _filled(
            keep=turn.request.keep,
            send=self._sent(turn.request.added, unanswered),
            reply=reply.text or None,
            calls=[self._call(call, result) for call, result in zip(calls, turn.tool_results, strict=True)],
            finish=None if reply.finish == "stop" else reply.finish,
            error=failure and {"kind": failure.kind, "status": failure.status, "message": failure.message},
            extra={
                key: value
                for key, value in reply.message.items()
                if key not in plain or plain.get(key) != value
            },
            meta=_meta(turn),
            wire=turn.wire and {name: _compact(name, part) for name, part in turn.wire.items()},
        )

    def _call(self, call: RequestedCall, effect: ToolResult) -> dict[str, Any]:
        return _filled(
            tool=call["function"]["name"],
            arguments=call["function"]["arguments"],
            returned=effect.returned,
            raised=effect.raised and {"type": effect.raised[0], "message": effect.raised[1]},
            http=effect.http,
            runs=[self.run(run) for run in effect.runs],
        )

    def _sent(self, messages: list[Message], unanswered: list[RequestedCall]) -> list[dict[str, Any]]:
        entries: list[dict[str, Any]] = []
        position = 0
        while position < len(messages):
            message = messages[position]
            content = message.get("content")
            if unanswered and isinstance(content, str) and message == tool_message(unanswered[0], content):
                entries.append({"tool": unanswered.pop(0)["function"]["name"], "result": content})
            elif excerpt := self._excerpt(messages, position):
                entries.append({"earlier": excerpt})
                position += excerpt["stop"] - excerpt["start"] - 1
            elif content is not None and message == {"role": "user", "content": content}:
                entries.append({"user": content})
            else:
                entries.append({"message": message})
            position += 1
        return entries

    def _excerpt(self, messages: list[Message], position: int) -> OneLine | None:
        """A stretch of an earlier run that the history repeats from `position` on. Never the prompt."""
        number, earlier, start = self._last_seen.get(_sketch(messages[position]), (0, [], 0))
        most = min(len(earlier) - start, len(messages) - 1 - position)
        length = next((n for n in range(most) if earlier[start + n] != messages[position + n]), most)
        return OneLine(run=number, start=start, stop=start + length) if length > 1 else None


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
        billed=None if usage.model_calls else False,
        seconds=reply.seconds,
        date=turn.recorded_at,
        fallback=turn.fallback or None,
        ids=[call["id"] for call in reply.tool_calls],
        chunks=turn.chunks,
    )
    return OneLine(counts | {"cost": usage.cost} | rest)


def _compact(name: str, part: Any) -> Any:
    """What only an SDK reads takes few lines, to leave the transcript readable."""
    if name == "events":
        return [OneLine(event) for event in part]
    return OneLine(part) if isinstance(part, dict) and name != "texts" else part


def _sketch(message: Message) -> tuple[str, str]:
    return message["role"], message_text(message)


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}
