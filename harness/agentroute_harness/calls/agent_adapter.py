"""The way into the chain for our own `Agent`: two interceptors on the runtime's seam."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, ClassVar

from agentroute import intercept
from agentroute.errors import ErrorModel
from agentroute.events import EventRestart
from agentroute.intercept import Halt, Interceptor, Layer
from agentroute.models.base import Price, Reply, Request, assistant_message, message_text
from agentroute.models.resolve import ChatModel
from agentroute.result import Result
from agentroute.run import ModelCall, Run, ToolCall
from agentroute.usage import Usage

from ..transcript.model import RequestConfig, RunRecord
from .broken_off import is_reply_lost
from .chain import Call, Flow, Handler, Pause, Proceed, Response, Send, chain, in_live_call, with_pauses
from .drivers import drive_async, resume, until_sent
from .handlers import current_handlers
from .log import note_tool_results
from .runs import AFTER_THE_RUN, ActiveRun, current_role, running_tool
from .spend import SpendGuard

if TYPE_CHECKING:
    from agentroute.output import OutputType

__tracebackhide__ = True


def current_interceptors() -> list[Interceptor]:
    """What a run that begins now needs on its seam, for its calls to pass through the chain."""
    handlers = current_handlers()
    return [_RunWatcher(handlers), *handlers, _ChainEntry(handlers)]


def active_run(run: Run) -> ActiveRun:
    """The harness's side of an `Agent`'s run."""
    found: ActiveRun = run.state[ActiveRun]
    return found


def caller_of(run: Run | None) -> ActiveRun | None:
    """Like `active_run`, for a run that may have begun where the harness was not looking."""
    return run.state.get(ActiveRun) if run else None


@dataclass(slots=True, eq=False)
class _AgentCall(Call):
    attempt: ModelCall = field(kw_only=True)

    is_from_agent: ClassVar[bool] = True

    def request(self) -> Request:
        return self.attempt.request

    def url(self) -> str:
        model = self.attempt.model
        return f"{model.endpoint().base_url}/chat/completions" if isinstance(model, ChatModel) else ""

    def known_price(self) -> Price | None:
        return getattr(self.attempt.model, "price", None) or self.attempt.run.price or self.price

    def output_type(self) -> OutputType | None:
        return self.attempt.run.agent.output_type()

    def is_answer(self, reply: Reply) -> bool:
        return self.attempt.run.answer_call(reply) is not None

    def is_last_turn(self) -> bool:
        return self.step >= self.attempt.run.first_agent.max_turns

    def show(self, text: str, chunks: list[int], pauses: Sequence[Pause]) -> Flow[None]:
        if on_text := self.attempt.request.on_text:
            bounds = [0, *accumulate(chunks[:-1]), None]
            for piece in with_pauses((text[start:stop] for start, stop in pairwise(bounds)), pauses):
                if isinstance(piece, Pause):
                    yield from piece.wait()
                elif piece:
                    on_text(piece)

    def take_back(self, reason: str) -> None:
        if emit := self.attempt.run.emit:
            emit(EventRestart(reason))


class _RunWatcher(Interceptor):
    """Writes down what only the runtime knows: that a run began, that a tool ran, and how the run ended."""

    layer = Layer.OBSERVE

    def __init__(self, handlers: Sequence[Handler]) -> None:
        self._handlers = handlers

    async def run(self, run: Run, proceed: intercept.Proceed[Run, Result[Any]]) -> Result[Any]:
        record = RunRecord(
            run.agent.name,
            caller=run.parent.agent.name if run.parent else None,
            role=current_role(),
            pending_prompt=message_text(run.prompt),
        )
        keys = [key for holder in (run.agent, *run.models) if (key := getattr(holder, "api_key", None))]
        session_id = str(run.context.session_id or "")
        active = ActiveRun(record, caller_of(run.parent), session_id, run.context.deps, keys)
        run.state[ActiveRun] = active
        for handler in self._handlers:
            handler.begin(active)
        active.lead_from((0, 0))
        try:
            return await proceed(run)
        except BaseException as error:
            # The harness's own errors name files and commands, which are no part of what the agent did.
            record.error = type(error).__name__ + ("" if isinstance(error, Halt) else f": {error}")
            raise
        finally:
            note_tool_results(active, run.context.messages)
            active.lead_from(AFTER_THE_RUN)
            for handler in self._handlers:
                handler.end(active)

    async def tool(self, call: ToolCall, proceed: intercept.Proceed[ToolCall, str]) -> str:
        active = active_run(call.run)
        result = active.record.turns[-1].tool_results[call.position]
        result.ran = True
        with running_tool(active, call.name, call.position):
            result.text = await proceed(call)
        return result.text


class _ChainEntry(Interceptor):
    """Takes each model attempt through the chain. It is innermost, so telemetry sees replayed calls too."""

    layer = Layer.RECORD

    def __init__(self, handlers: Sequence[Handler]) -> None:
        self._handlers = handlers
        self._chain = chain(handlers)

    async def model(self, call: ModelCall, proceed: intercept.Proceed[ModelCall, Reply]) -> Reply:
        return await _take_through(self._chain, _call_of(call), proceed)

    async def resume(self, call: ModelCall, proceed: intercept.Proceed[ModelCall, Reply]) -> Reply:
        """A resumed run begins with a turn that costs nothing, so that its tools' results have a place."""
        keepers = [
            handler
            for handler in self._handlers
            if handler.layer in (Layer.OBSERVE, Layer.RECORD) and not isinstance(handler, SpendGuard)
        ]
        return await _take_through(chain(keepers), replace(_call_of(call), is_resumption=True), proceed)


async def _take_through(
    handlers: Proceed, call: _AgentCall, proceed: intercept.Proceed[ModelCall, Reply]
) -> Reply:
    flow = handlers(call)
    try:
        outcome = await drive_async(until_sent(flow))
        if isinstance(outcome, Send):
            attempt = replace(call.attempt, price=call.price) if call.price else call.attempt
            outcome = resume(flow, await _ask(attempt, proceed, outcome.call))
        elif outcome.failure is None and call.is_streamed:
            await drive_async(call.show(outcome.reply.text, outcome.chunks, outcome.pauses))
        if outcome.before_end:
            await drive_async(outcome.before_end())
    finally:
        flow.close()
    if outcome.error:
        raise outcome.error
    return outcome.reply


def _call_of(attempt: ModelCall) -> _AgentCall:
    request, run = attempt.request, attempt.run
    names = [model.name for model in run.models]
    return _AgentCall(
        active_run(run),
        RequestConfig(
            names, request.instructions, request.tools, request.output_schema, dict(request.settings)
        ),
        request.messages,
        run.context.step,
        [id(model) for model in run.models].index(id(attempt.model)),
        attempt.wasted,
        getattr(attempt.model, "offline", False),
        is_streamed=request.on_text is not None,
        attempt=attempt,
    )


async def _ask(attempt: ModelCall, proceed: intercept.Proceed[ModelCall, Reply], call: Call) -> Response:
    """Really ask the model, and describe how that ended."""
    pieces = call.pieces = []
    if on_text := attempt.request.on_text:

        def measure(text: str) -> None:
            pieces.append(text)
            if call.on_arrival:
                call.on_arrival(len(pieces))
            on_text(text)

        attempt = replace(attempt, request=replace(attempt.request, on_text=measure))
    # An offline model may make calls of its own, which are recorded as any others.
    token = in_live_call.set(in_live_call.get() or not getattr(attempt.model, "offline", False))
    try:
        reply = await proceed(attempt)
    except asyncio.CancelledError as error:
        return Response.cancelled(error, pieces)
    except ErrorModel as error:
        is_broken_off = bool(pieces) or is_reply_lost(error.__context__)
        return replace(Response.failed(error), paid=error.usage, may_be_billed=is_broken_off)
    except Exception as error:  # A custom model's own exception, which no replay could raise again.
        return Response(Reply(assistant_message(None), Usage()), error)
    finally:
        in_live_call.reset(token)
    own_cost = reply.usage.total_cost_usd - attempt.wasted.total_cost_usd
    return Response(reply, chunks=list(map(len, pieces)), paid=replace(reply.usage, total_cost_usd=own_cost))
