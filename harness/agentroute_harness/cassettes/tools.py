"""Recording and replaying what an `Agent`'s tools do: `recorded=True` results, their HTTP, and toolsets."""

from __future__ import annotations

import asyncio
import builtins
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

from agentroute.errors import ErrorPaused, Retry
from agentroute.intercept import Halt, Layer, Proceed
from agentroute.models.base import ToolSchema
from agentroute.run import Run, ToolCall
from agentroute.tool_calls import timed_out
from agentroute.tools import Toolset
from agentroute.usage import Usage

from ..calls.agent_adapter import active_run
from ..calls.chain import Handler, in_live_call
from ..calls.drivers import drive_async
from ..calls.inherited import Inherited
from ..calls.runs import ActiveRun
from ..calls.work_hooks import inline_work
from ..transcript.model import RunRecord, ToolResult, with_nested
from .call_outages import CallWatch, note_error, watching_call
from .cursor import RunCursor
from .errors import NOT_CANCELLED, Difference, ErrorCassette, look_alike
from .head_start import despite_cancellation
from .matching import reveal
from .session import CassetteSession
from .spans import Span
from .used import HttpLog

__tracebackhide__ = True


@dataclass(slots=True)
class ToolScope:
    """A tool call in progress under a cassette. The HTTP hooks and any runs that it starts report to it."""

    session: CassetteSession
    cursor: RunCursor
    call: ToolCall
    recorded: ToolResult | None
    """What the call did before, if the reply that asked for it was replayed."""
    result: ToolResult = field(default_factory=ToolResult)
    """What it has done this time."""
    nested: list[RunCursor] = field(default_factory=list)
    """The runs made inside a `recorded=True` tool, at any depth."""
    http: HttpLog | None = None
    """Its HTTP, from the first request on."""
    has_called_recorded: bool = False
    """Whether it has called a `recorded` function."""


_current: ContextVar[ToolScope | None] = ContextVar("agentroute_tool_scope", default=None)
_recorded_call: Inherited[tuple[CassetteSession, list[RunCursor]]] = Inherited("agentroute_recorded_call")


def current_tool(session: CassetteSession) -> ToolScope | None:
    """The tool call that the calling code is part of, if `session` records it."""
    scope = _current.get()
    return scope if scope and scope.session is session else None


def nested_runs(session: CassetteSession) -> list[RunCursor] | None:
    """The runs so far of the recorded tool or function that the calling code is part of. None outside any."""
    call = _recorded_call.get()
    return call[1] if call and call[0] is session else None


@contextmanager
def collecting_runs(session: CassetteSession, cursors: list[RunCursor]) -> Iterator[list[RunCursor]]:
    """Surround a recorded tool or function, to gather in `cursors` the runs that it makes."""
    with _recorded_call.set((session, cursors)):
        yield cursors


def replay_nested(session: CassetteSession, runs: list[RunRecord], caller: Run | None) -> None:
    """Put the runs that a replayed tool or function once made in the trace, and charge them to `caller`."""
    nested = list(with_nested(runs))
    for record in nested:
        session.show_in_trace(ActiveRun(record))
    # Another SDK's calls never count towards a run's own usage.
    usage = Usage.total(turn.reply.usage for record in nested for turn in record.turns if not turn.wire)
    if caller and usage != Usage():
        caller.charge(usage)


class ToolRecorder(Handler):
    """Lets a tool run and keeps what a replay could not repeat, or gives what was kept in its place."""

    layer = Layer.RECORD

    def __init__(self, session: CassetteSession) -> None:
        self._session = session

    async def tool(self, call: ToolCall, proceed: Proceed[ToolCall, str]) -> str:
        session = self._session
        cursor = session.used.cursor(active_run(call.run))
        if not (cursor and cursor.holds_latest_turn):
            return await proceed(call)  # A fake asked for this call, so no recorded turn holds it.
        recorded = cursor.recorded_result(call.position)
        span = session.timeline.begin(recorded, is_answered=call.tool.recorded)
        if recorded and self._is_reusable(recorded, call):
            if span.order:
                await drive_async(despite_cancellation(session.timeline.hold(span)))
            session.timeline.end(span, recorded)
            return self._replay(call, cursor, recorded)
        if call.tool.recorded:
            why = f"Tool {call.name} is recorded=True, and has no recorded result here."
            if recorded and recorded.cancelled_after is not None:
                await self._await_cancellation(call, cursor, recorded, span)
                why = NOT_CANCELLED
            if not session.is_recording:
                raise session.miss(f"{call.run.agent.name}, turn {call.context.step},", Difference(why))
        with inline_work(None if call.tool.recorded else f"tool {call.name}"):
            return await self._run(call, cursor, recorded, span, proceed)

    async def _run(
        self,
        call: ToolCall,
        cursor: RunCursor,
        recorded: ToolResult | None,
        span: Span,
        proceed: Proceed[ToolCall, str],
    ) -> str:
        session = self._session
        scope = ToolScope(session, cursor, call, recorded)
        was_cancelled_after = recorded.cancelled_after if recorded and not call.tool.recorded else None
        token = _current.set(scope)
        try:
            with (
                session.deps_watch.around(call.name, scope.result, call.context.deps)
                if _may_change_deps(call)
                else nullcontext(),
                collecting_runs(session, scope.nested) if call.tool.recorded else nullcontext(),
                watching_call(call.name, scope.result, session.matcher)
                if call.tool.recorded
                else nullcontext(CallWatch()) as watch,
            ):
                answer = watch.returned = await proceed(call)
            if call.tool.recorded:
                scope.result.returned = answer
            elif was_cancelled_after is not None:
                # With no latency before it, the tool now finishes ahead of the deadline that once cut it off.
                await drive_async(session.timeline.await_cancellation(span, was_cancelled_after))
            return answer
        except asyncio.CancelledError:
            scope.result.cancelled_after = was_cancelled_after or session.timeline.elapsed()
            raise
        except Exception as error:
            if call.tool.recorded and isinstance(error, ErrorPaused):
                problem = (
                    f"Tool {call.name} is recorded=True, and its agent paused, which cannot be replayed.\n"
                    "  Put recorded=True on that agent's own tools instead."
                )
                raise session.problem(ErrorCassette(problem)) from None
            self._note_error(scope, error)
            raise
        finally:
            _current.reset(token)
            result = scope.result
            has_place = result.has_outcome or result.cancelled_after is not None
            session.timeline.end(span, result if has_place else None)
            self._keep(scope)

    async def _await_cancellation(
        self, call: ToolCall, cursor: RunCursor, recorded: ToolResult, span: Span
    ) -> None:
        """Stand in for a recorded tool whose run was cancelled. Returns only if it now is not."""
        timeline = self._session.timeline
        try:
            await drive_async(timeline.await_cancellation(span, recorded.cancelled_after or 0))
        except asyncio.CancelledError:
            self._use_up(call, cursor, recorded)
            timeline.end(span, recorded)
            raise

    async def toolset(
        self, toolset: Toolset, proceed: Proceed[Toolset, list[ToolSchema]]
    ) -> list[ToolSchema]:
        session = self._session
        session.open()
        listed = recorded = session.stored.toolsets.get(toolset.name) if session.stored else None
        if session.is_recording:
            token = in_live_call.set(True)
            try:
                listed = await proceed(toolset)
            finally:
                in_live_call.reset(token)
            if not session.matcher.same(recorded, listed):
                session.used.note_change()
        if listed is None:
            why = "This toolset is new." if session.stored else "There is no cassette yet."
            raise session.miss(f"The list of {toolset.name}'s tools", Difference(why))
        session.used.add_toolset(toolset.name, listed)
        return listed

    def _is_reusable(self, recorded: ToolResult, call: ToolCall) -> bool:
        """Whether the stored outcome stands in for running the tool."""
        tool, session = call.tool, self._session
        has_timed_out = tool.timeout and recorded.raised == ("TimeoutError", str(timed_out(tool)))
        if not (recorded.has_outcome and (tool.recorded or has_timed_out)):
            return False
        is_error = recorded.raised is not None and recorded.raised[0] != Retry.__name__
        return not (is_error and session.is_recording and session.policy.retries_tool_errors)

    def _replay(self, call: ToolCall, cursor: RunCursor, recorded: ToolResult) -> str:
        self._use_up(call, cursor, recorded)
        if recorded.raised:
            raise _exception(*recorded.raised)
        return str(reveal(recorded.returned, cursor.revealed))

    def _use_up(self, call: ToolCall, cursor: RunCursor, recorded: ToolResult) -> None:
        cursor.kept.turns[-1].tool_results[call.position] = recorded
        replay_nested(self._session, recorded.runs, call.run)
        self._session.deps_watch.note_replayed(call.name, recorded)

    def _note_error(self, scope: ToolScope, error: Exception) -> None:
        tool = scope.call.tool
        # What the tool's timeout cut off would be answered at once or never, so the timeout is stored.
        has_waited = scope.http or scope.has_called_recorded
        is_cut_off = has_waited and tool.timeout and error.args == timed_out(tool).args
        if (tool.recorded or is_cut_off) and not isinstance(error, Halt):
            kind = Retry.__name__ if isinstance(error, Retry) else type(error).__name__
            scope.result.raised = kind, str(error)
            note_error(tool.name, scope.result, error, self._session.matcher)

    def _keep(self, scope: ToolScope) -> None:
        session, result, before = self._session, scope.result, scope.recorded or ToolResult()
        if scope.http:
            result.http = scope.http.finish()
        if before.http:
            session.used.note_tools_http(before.http, result.http)
        if scope.call.tool.recorded:
            # Its outcome stands for all that it did, so its HTTP need not be stored.
            result.runs, result.http = session.used.nest(scope.nested), []
        scope.cursor.kept.turns[-1].tool_results[scope.call.position] = result
        if _doings(result) == _doings(before) or session.is_closed or not session.is_recording:
            return
        if result.has_outcome or result.http:
            session.journal_turn(scope.cursor)
        else:
            session.used.note_change()


def _may_change_deps(call: ToolCall) -> bool:
    """Whether the tool is recorded, and is given the run's context."""
    if not call.tool.recorded or call.context.deps is None:
        return False
    bound = cast("partial[Any]", call.tool.bind(call.args, call.context))
    return any(given is call.context for given in (*bound.args, *bound.keywords.values()))


def _doings(result: ToolResult) -> tuple[object, ...]:
    return result.returned, result.raised, result.changed, result.runs, result.http, result.cancelled_after


def _exception(type_name: str, text: str) -> Exception:
    """An exception that reads like a recorded one, and is of its class if that is built in."""
    if type_name == Retry.__name__:
        return Retry(text)
    base = getattr(builtins, type_name, None)
    is_exception = isinstance(base, type) and issubclass(base, Exception)
    # These two cannot be made without arguments of their own.
    if base is None or not is_exception or issubclass(base, UnicodeError | ExceptionGroup):
        base = Exception
    return look_alike(base, type_name, text)
