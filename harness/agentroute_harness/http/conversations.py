"""Grouping another SDK's calls into runs, and playing or recording each through a `Playhead`.

A call goes on with a run when it answers the tool calls of that run's latest reply. Any other begins one.
"""

from __future__ import annotations

import time
from collections import defaultdict
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any

from agentroute.errors import ErrorModel
from agentroute.models.base import Message, ModelChoice, Reply, message_text

from ..cassettes.errors import Difference, ErrorCassette
from ..cassettes.matching import reveal
from ..cassettes.playhead import Playhead
from ..files import shown
from ..providers.call import DamagedWire, ProviderCall
from ..transcript.model import Failure, RequestDelta, Turn
from ..transcript.view import Step, TracedRun
from .bodies import response_of
from .exchanges import read_past_the_end
from .messages import Answer, Capture

if TYPE_CHECKING:
    from ..cassettes.deck import Deck
    from ..cassettes.recorder import ToolScope

__tracebackhide__ = True

_latest: ContextVar[int] = ContextVar("agentroute_latest_conversation", default=0)


class Conversations:
    def __init__(self, deck: Deck) -> None:
        self._deck = deck
        self._awaiting: defaultdict[tuple[str, ...], list[Playhead]] = defaultdict(list)
        """Runs that can go on, by the ids of the tool calls that they wait to have answered."""
        self._unanswered: list[tuple[ProviderCall, Playhead]] = []
        """Runs whose latest call met an outage, which the SDK may be about to retry."""
        self._histories: dict[str, list[Message]] = {}
        """What the server remembers under each id."""
        self._open: set[Capture] = set()

    def answer(
        self, call: ProviderCall, model: ModelChoice | None, tool: ToolScope | None
    ) -> Answer | Capture:
        deck = self._deck
        call = call if model is None else self._swapped(call, model)
        self._settle_answered(call)
        with deck.lock:
            self._recall_history(call)
            head = self._retried(call) or self._continued(call) or self._begun(call, tool)
        _latest.set(id(head))
        deck.tracer.continue_after(head.node)
        if steps := head.node.run.steps:
            steps[-1].take_answers(_in_call_order(call.messages))
        ask = head.ask(call.config, call.messages)
        if turn := head.find(ask):
            if not (why := call.can_replay(turn)):
                return self._replay(call, head, ask, turn)
            if not deck.is_recording:
                raise deck.miss(f"{head.used.agent}, turn {head.played + 1},", Difference(why))
        deck.admit()
        capture = Capture(call.for_sending(), partial(self._keep, call, head, ask))
        self._open.add(capture)
        return capture

    def settle(self) -> None:
        for capture in list(self._open):
            capture.end()

    def _replay(self, call: ProviderCall, head: Playhead, ask: RequestDelta, turn: Turn) -> Answer:
        reply = head.play(ask, turn)
        subject = f"{head.used.agent}, turn {head.played},"
        ending = partial(read_past_the_end, self._deck, subject)
        try:
            response, response_id = call.replay(reveal(turn.wire, head.revealed), reply.message)
        except DamagedWire as error:
            message = f"{subject} in {shown(self._deck.path)} has a damaged `wire` ({error})."
            advice = "\n  Restore the file from git, or record it anew with --rerecord."
            raise self._deck.problem(ErrorCassette(message + advice)) from None
        self._advance(call, head, reply, turn.failure, response_id)
        return Answer.of(response, ending)

    def _keep(self, call: ProviderCall, head: Playhead, ask: RequestDelta, capture: Capture) -> None:
        deck = self._deck
        self._open.discard(capture)
        try:
            seconds = time.monotonic() - capture.started
            received = call.read_response(response_of(capture), deck.matcher.scrubber, seconds)
        except ErrorModel as error:
            deck.charge(error.usage)
            with deck.lock:
                head.outage = error
                self._unanswered.append((call, head))
            return
        deck.charge(received.reply.usage)
        head.record(ask, received.reply, failure=received.failure, wire=received.wire)
        self._advance(call, head, received.reply, received.failure, received.id)

    def _advance(
        self, call: ProviderCall, head: Playhead, reply: Reply, failure: Failure | None, id: Any
    ) -> None:
        head.node.run.steps.append(Step.of(reply, failure.message if failure else None))
        with self._deck.lock:
            if reply.tool_calls:
                self._awaiting[_call_ids(reply.message)].append(head)
            for name in [] if failure else call.history_keys(id):
                self._histories[name] = list(head.messages)

    def _swapped(self, call: ProviderCall, model: ModelChoice) -> ProviderCall:
        """The request itself is changed, so the model that the recording names is the one that answered."""
        if not isinstance(model, str):
            why = "it takes one model's name, which is sent to the SDK's own server"
        else:
            try:
                return call.with_model(model)
            except ValueError as error:
                why = str(error)
        raise self._deck.problem(
            ErrorCassette(f"The model of a call by another SDK cannot be swapped: {why}.")
        )

    def _settle_answered(self, call: ProviderCall) -> None:
        """A caller may act on a stream's tool calls without reading it to its end or closing it."""
        answered = [str(each.get("tool_call_id")) for each in call.messages[-1:] if each["role"] == "tool"]
        if answered and not any(answered[0] in ids and heads for ids, heads in list(self._awaiting.items())):
            for capture in list(self._open):
                if f'"{answered[0]}"'.encode() in b"".join(capture.chunks):
                    capture.end()

    def _recall_history(self, call: ProviderCall) -> None:
        if (history := self._histories.get(call.history_key or "")) is not None:
            call.prepend_history(history)

    def _continued(self, call: ProviderCall) -> Playhead | None:
        messages = call.messages
        end = next((at for at in range(len(messages), 0, -1) if messages[at - 1]["role"] == "assistant"), 0)
        waiting = self._awaiting.get(_call_ids(messages[end - 1]), []) if end else []
        if not waiting:
            return None
        # The SDK may send a message back with other trimmings, and the caller may trim the history.
        gist = _gist(messages[:end])
        fitting = [head for head in waiting if _gist(head.messages) == gist]
        fitting = fitting or [head for head in waiting if id(head) == _latest.get()]
        if len(fitting) > 1:
            fitting.sort(key=lambda head: (not self._expects(head, call), id(head) != _latest.get()))
        if fitting:
            waiting.remove(fitting[0])
        return fitting[0] if fitting else None

    def _expects(self, head: Playhead, call: ProviderCall) -> bool:
        upcoming = head.source.turns[head.played :] if head.source and head.is_replaying else []
        ask = head.ask(call.config, call.messages)
        return bool(upcoming) and self._deck.matcher.same_ask(upcoming[0].request, ask, {})

    def _retried(self, call: ProviderCall) -> Playhead | None:
        """Only the same call makes an outage good, since a replay begins with the one that failed."""
        for position, (failed, _) in enumerate(self._unanswered):
            if (failed.config, failed.messages) == (call.config, call.messages):
                return self._unanswered.pop(position)[1]
        return None

    def _begun(self, call: ProviderCall, tool: ToolScope | None) -> Playhead:
        prompt = message_text(call.messages[-1]) if call.messages else ""
        caller = tool.playhead.used.agent if tool else None
        node = self._deck.tracer.add(TracedRun(call.agent, prompt, caller))
        node.history = len(call.messages)
        head = self._deck.begin(node)
        if tool and tool.nested is not None:
            tool.nested.append(head)
        return head


def _call_ids(message: Message) -> tuple[str, ...]:
    return tuple(call["id"] for call in message.get("tool_calls") or [])


def _gist(messages: list[Message]) -> list[tuple[str, object]]:
    return [(message["role"], _call_ids(message) or message_text(message)) for message in messages]


def _in_call_order(messages: list[Message]) -> list[Message]:
    """The messages after the last reply, with tool results in the order of their calls."""
    start = max(at for at, message in enumerate(messages) if message["role"] == "assistant")
    order = {call_id: at for at, call_id in enumerate(_call_ids(messages[start]))}
    return sorted(messages[start + 1 :], key=lambda each: order.get(each.get("tool_call_id", ""), len(order)))
