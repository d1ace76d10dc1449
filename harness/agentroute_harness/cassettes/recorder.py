"""The interceptor that answers an agent's calls from a cassette, or records them."""

from __future__ import annotations

import asyncio
import builtins
import time
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from agentroute.errors import ErrorModel, Retry
from agentroute.events import EventRestart
from agentroute.intercept import Halt, Interceptor, Layer, Proceed
from agentroute.models.base import Reply, ToolSchema, assistant_message
from agentroute.result import Result
from agentroute.run import ModelCall, Run, ToolCall
from agentroute.tool_calls import timed_out
from agentroute.tools import Toolset
from agentroute.usage import Usage

from ..transcript.model import Failure, RequestConfig, RequestDelta, ToolResult, Turn, with_nested
from ..transcript.tracer import failed_reply
from ..transcript.view import view_of
from .deck import Deck
from .errors import Difference, look_alike
from .matching import reveal
from .outages import is_connection_failure
from .playhead import Playhead

if TYPE_CHECKING:
    from ..http.exchanges import Reel

__tracebackhide__ = True

_CANCELLATION_GRACE = 0.5


@dataclass(slots=True)
class ToolScope:
    """A tool call in progress."""

    playhead: Playhead
    call: ToolCall
    recorded: ToolResult | None
    """What the call did before, if the reply that asked for it was replayed."""
    effect: ToolResult = field(default_factory=ToolResult)
    """What it has done this time."""
    nested: list[Playhead] | None = None
    """Collects the runs made inside a `recorded=True` tool, at any depth."""
    reel: Reel | None = None
    """Its HTTP, made at the first request."""


current_tool: ContextVar[ToolScope | None] = ContextVar("agentroute_tool_scope", default=None)
in_live_call: ContextVar[bool] = ContextVar("agentroute_in_live_call", default=False)
"""True while a model or toolset is really being asked, whose own HTTP must not be recorded again."""


class Recorder(Interceptor):
    layer = Layer.RECORD

    def __init__(self, deck: Deck) -> None:
        self._deck = deck
        self._opened = time.monotonic()

    async def run(self, run: Run, proceed: Proceed[Run, Result[Any]]) -> Result[Any]:
        deck = self._deck
        for holder in (run.agent, *run.models):
            if key := getattr(holder, "api_key", None):
                deck.matcher.scrubber.expect_key(key)
        playhead = run.state[self] = deck.begin(run.state[deck.tracer], run.context.deps)
        scope = current_tool.get()
        if scope and scope.nested is not None and scope.playhead.deck is deck:
            scope.nested.append(playhead)
        return await proceed(run)

    async def model(self, call: ModelCall, proceed: Proceed[ModelCall, Reply]) -> Reply:
        if getattr(call.model, "offline", False):
            return await proceed(call)
        playhead: Playhead = call.run.state[self]
        request, models = call.request, call.run.models
        names = [model.name for model in models]
        setup = RequestConfig(
            names, request.instructions, request.tools, request.output_schema, dict(request.settings)
        )
        ask = playhead.ask(setup, request.messages)
        fallback = list(map(id, models)).index(id(call.model))
        playhead.step = call.run.context.step
        turn = playhead.find(ask)
        if turn and turn.failure and turn.failure.kind == "cancelled":
            await _await_cancellation(playhead, ask, turn, call)
            turn = None
        if turn:
            return _replay(playhead, ask, turn, call, fallback)
        # A custom model that runs an agent of its own must not wait for itself.
        async with nullcontext() if in_live_call.get() else self._deck.terms.spend.room_for_a_call():
            return await self._record(playhead, ask, call, fallback, proceed)

    async def tool(self, call: ToolCall, proceed: Proceed[ToolCall, str]) -> str:
        playhead: Playhead = call.run.state[self]
        if playhead.step != call.run.context.step:
            return await proceed(call)  # A fake asked for this call, so no recorded turn holds it.
        outer = current_tool.get()
        scope = ToolScope(
            playhead, call, playhead.recorded_effect(call.position), nested=outer.nested if outer else None
        )
        if scope.recorded and self._is_reusable(scope.recorded, call):
            return self._replay_tool(scope, scope.recorded)
        if call.tool.recorded:
            if not self._deck.is_recording:
                difference = Difference(
                    f"Tool {call.name} is recorded=True, and has no recorded result here."
                )
                raise self._deck.miss(f"{call.run.agent.name}, turn {call.context.step},", difference)
            scope.nested = []
        current_tool.set(scope)
        self._deck.running_tools.add(call)
        try:
            answer = await proceed(call)
            if call.tool.recorded:
                scope.effect.returned = answer
            return answer
        except Exception as error:
            # A request that the tool's timeout cut off has no response to replay, so the timeout is stored.
            is_cut_off = scope.reel and call.tool.timeout and error.args == timed_out(call.tool).args
            if (call.tool.recorded or is_cut_off) and not isinstance(error, Halt):
                scope.effect.raised = (
                    (Retry if isinstance(error, Retry) else type(error)).__name__,
                    str(error),
                )
                if is_connection_failure(error):
                    self._deck.tool_failure = ": ".join(scope.effect.raised)
            raise
        finally:
            self._deck.running_tools.discard(call)
            current_tool.set(outer)
            self._keep_effect(scope)

    async def toolset(
        self, toolset: Toolset, proceed: Proceed[Toolset, list[ToolSchema]]
    ) -> list[ToolSchema]:
        deck = self._deck
        deck.require_open()
        recorded = deck.tape.toolsets.get(toolset.name) if deck.tape else None
        if deck.is_recording:
            token = in_live_call.set(True)
            try:
                listed = await proceed(toolset)
            finally:
                in_live_call.reset(token)
            deck.is_changed = deck.is_changed or not deck.matcher.same(recorded, listed)
        elif recorded is None:
            why = "This toolset is new." if deck.tape else "There is no cassette yet."
            raise deck.miss(f"The list of {toolset.name}'s tools", Difference(why))
        else:
            listed = recorded
        deck.toolsets[toolset.name] = listed
        return listed

    async def _record(
        self,
        playhead: Playhead,
        ask: RequestDelta,
        call: ModelCall,
        fallback: int,
        proceed: Proceed[ModelCall, Reply],
    ) -> Reply:
        deck = self._deck
        deck.admit()
        pieces: list[str] = []
        if on_text := call.request.on_text:

            def measure(text: str) -> None:
                pieces.append(text)
                on_text(text)

            call = replace(call, request=replace(call.request, on_text=measure))
        token = in_live_call.set(True)
        try:
            reply = await proceed(call)
        except asyncio.CancelledError:
            if not deck.is_closed:
                # The caller's deadline may have run from the very start, which a replay reaches at once.
                so_far = Reply(
                    assistant_message("".join(pieces)),
                    Usage(),
                    seconds=round(time.monotonic() - self._opened, 3),
                )
                failure = Failure("cancelled", "The caller cancelled this call.")
                playhead.record(ask, so_far, failure=failure, chunks=list(map(len, pieces)))
            raise
        except ErrorModel as error:
            deck.charge(error.usage)
            if error.is_outage:
                playhead.outage = error
            else:
                failure = Failure(error.kind, str(error), error.status)
                playhead.record(ask, failed_reply(error), failure=failure, fallback=fallback)
            raise
        except Exception as error:  # A custom model's own exception, which no replay could raise again.
            playhead.outage = error
            raise
        finally:
            in_live_call.reset(token)
        own_cost = reply.usage.total_cost_usd - call.wasted.total_cost_usd
        deck.charge(replace(reply.usage, total_cost_usd=own_cost))
        playhead.record(ask, reply, fallback=fallback, chunks=list(map(len, pieces)))
        return reply

    def _is_reusable(self, effect: ToolResult, call: ToolCall) -> bool:
        tool = call.tool
        if not (tool.recorded or (tool.timeout and effect.raised == ("TimeoutError", str(timed_out(tool))))):
            return False
        is_error = effect.raised is not None and effect.raised[0] != Retry.__name__
        return effect.has_outcome and not (
            is_error and self._deck.is_recording and self._deck.terms.retries_tool_errors
        )

    def _replay_tool(self, scope: ToolScope, effect: ToolResult) -> str:
        scope.playhead.used.turns[-1].tool_results[scope.call.position] = effect
        for run in with_nested(effect.runs):
            self._deck.tracer.add(view_of(run))
        # Another SDK's calls never count towards a run's own usage.
        own = (turn for run in with_nested(effect.runs) for turn in run.turns if not turn.wire)
        if (usage := Usage.total(turn.reply.usage for turn in own)) != Usage():
            scope.call.run.charge(usage)
        if effect.raised:
            raise _exception(*effect.raised)
        return str(reveal(effect.returned, scope.playhead.revealed))

    def _keep_effect(self, scope: ToolScope) -> None:
        effect = scope.effect
        if scope.reel:
            effect.http = scope.reel.finish()
        if scope.call.tool.recorded:
            # Its outcome stands for all that it did, so its HTTP need not be stored.
            effect.runs, effect.http = self._deck.nest(scope.nested or []), []
        if effect.has_outcome or effect.http:
            scope.playhead.used.turns[-1].tool_results[scope.call.position] = effect
            if (
                self._deck.is_recording
                and replace(effect, ran=scope.recorded.ran if scope.recorded else None) != scope.recorded
                and not self._deck.is_closed
            ):
                self._deck.save_turn(scope.playhead)
        elif scope.recorded:
            self._deck.is_changed = True


def _replay(playhead: Playhead, ask: RequestDelta, turn: Turn, call: ModelCall, fallback: int) -> Reply:
    if turn.failure and fallback < turn.fallback:
        # The failure is a later model's: this one was down, which was not stored.
        raise ErrorModel(
            f"{call.model.name} was unavailable when recorded.", kind="unavailable", transient=False
        )
    reply = playhead.play(ask, turn)
    if failure := turn.failure:
        assert failure.kind != "cancelled"
        raise ErrorModel(failure.message, kind=failure.kind, status=failure.status, usage=reply.usage)
    _stream(reply, turn, call)
    return reply


async def _await_cancellation(playhead: Playhead, ask: RequestDelta, turn: Turn, call: ModelCall) -> None:
    """Play a call that its caller gave up on. If the caller now waits it out, the call has to be made."""
    _stream(turn.reply, turn, call)
    try:
        await asyncio.sleep(turn.reply.seconds + _CANCELLATION_GRACE)
    except asyncio.CancelledError:
        playhead.play(ask, turn)
        raise
    if not playhead.deck.is_recording:
        difference = Difference("This call was cancelled when it was recorded, and now it is not.")
        raise playhead.deck.miss(f"{call.run.agent.name}, turn {call.run.context.step},", difference)
    if call.run.emit and turn.reply.text:
        call.run.emit(EventRestart("The recording ends here."))


def _stream(reply: Reply, turn: Turn, call: ModelCall) -> None:
    if on_text := call.request.on_text:
        start, text = 0, reply.text
        for length in [*turn.chunks[:-1], len(text)]:
            if piece := text[start : start + length]:
                on_text(piece)
            start += length


def _exception(type_name: str, text: str) -> Exception:
    """An exception that reads like a recorded one, and is of its class if that is built in."""
    if type_name == Retry.__name__:
        return Retry(text)
    base = getattr(builtins, type_name, None)
    if not (isinstance(base, type) and issubclass(base, Exception)) or issubclass(
        base, UnicodeError | ExceptionGroup
    ):
        base = Exception
    return look_alike(base, type_name, text)
