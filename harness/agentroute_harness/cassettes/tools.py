"""Recording and replaying what an `Agent`'s tools do: `recorded=True` results, their HTTP, and toolsets."""

from __future__ import annotations

import asyncio
import builtins
from collections.abc import Iterator
from contextlib import contextmanager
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
from agentroute.tools.agents import AgentTool
from agentroute.usage import Usage

from ..calls.agent_adapter import active_run
from ..calls.chain import Handler, in_live_call
from ..calls.drivers import drive_async
from ..calls.runs import ActiveRun
from ..transcript.model import RunRecord, ToolResult, with_nested
from .changes.containers import is_container
from .changes.deps_queue import DepsQueue, Kind, Place
from .changes.finding import ChangeFinder
from .changes.repeating import repeat
from .cursor import RunCursor
from .errors import NOT_CANCELLED, Difference, ErrorCassette, look_alike
from .head_start import despite_cancellation
from .matching import reveal
from .session import CassetteSession
from .spans import Span
from .used import HttpLog

__tracebackhide__ = True


@dataclass(slots=True)
class _Level:
    """What the tool calls at the top of a cassette share, or those inside one recorded tool."""

    queue: DepsQueue = field(default_factory=DepsQueue)
    finder: ChangeFinder = field(default_factory=ChangeFinder)


@dataclass(slots=True)
class ToolScope:
    """A tool call in progress under a cassette. The HTTP hooks and any runs that it starts report to it."""

    session: CassetteSession
    cursor: RunCursor
    call: ToolCall
    recorded: ToolResult | None
    """What the call did before, if the reply that asked for it was replayed."""
    level: _Level
    """That of the tool calls in any run that it starts."""
    place: Place | None
    """Its place among the calls that share its deps, if it is given them."""
    result: ToolResult = field(default_factory=ToolResult)
    """What it has done this time."""
    nested: list[RunCursor] | None = None
    """Collects the runs made inside a `recorded=True` tool, at any depth."""
    http: HttpLog | None = None
    """Its HTTP, from the first request on."""
    has_called_recorded: bool = False
    """Whether it has called a `recorded` function."""


_current: ContextVar[ToolScope | None] = ContextVar("agentroute_tool_scope", default=None)
_function_runs: ContextVar[tuple[CassetteSession, list[RunCursor]] | None] = ContextVar(
    "agentroute_function_runs", default=None
)


def current_tool(session: CassetteSession) -> ToolScope | None:
    """The tool call that the calling code is part of, if `session` records it."""
    scope = _current.get()
    return scope if scope and scope.session is session else None


def nested_runs(session: CassetteSession) -> list[RunCursor] | None:
    """The runs so far of the recorded tool or function that the calling code is part of. None outside any."""
    tool = current_tool(session)
    if tool and tool.nested is not None:
        return tool.nested
    function = _function_runs.get()
    return function[1] if function and function[0] is session else None


@contextmanager
def collecting_runs(session: CassetteSession) -> Iterator[list[RunCursor]]:
    """Surround a `recorded` function, to gather the runs that it makes."""
    cursors: list[RunCursor] = []
    token = _function_runs.set((session, cursors))
    try:
        yield cursors
    finally:
        _function_runs.reset(token)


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
        self._top = _Level()

    async def tool(self, call: ToolCall, proceed: Proceed[ToolCall, str]) -> str:
        session = self._session
        cursor = session.used.cursor(active_run(call.run))
        if not (cursor and cursor.holds_latest_turn):
            return await proceed(call)  # A fake asked for this call, so no recorded turn holds it.
        if (outer := current_tool(session)) and not outer.call.tool.recorded:
            outer.level.queue.leave(outer.place)  # It waits for this call, so it must not hold it up.
        recorded = cursor.recorded_result(call.position)
        span = session.timeline.begin(recorded)
        objection = None
        if recorded and self._is_reusable(recorded, call):
            objection = await self._play(call, cursor, recorded, span)
            if objection is None:
                if recorded.raised:
                    raise _exception(*recorded.raised)
                return str(reveal(recorded.returned, cursor.revealed))
        elif call.tool.recorded and recorded and recorded.cancelled_after is not None:
            await self._await_cancellation(call, cursor, recorded, span)
            objection = Difference(NOT_CANCELLED)
        elif call.tool.recorded:
            objection = Difference(f"Tool {call.name} is recorded=True, and has no recorded result here.")
        if objection and not session.is_recording:
            raise self._miss(call, objection)
        return await self._run(call, cursor, recorded, span, proceed)

    async def _play(
        self, call: ToolCall, cursor: RunCursor, recorded: ToolResult, span: Span
    ) -> Difference | None:
        """Do in its turn all that a stored call did, short of giving its outcome. Else say why not."""
        queue = self._level().queue
        place = queue.join(call.context.deps, "replaying") if recorded.changes else None
        try:
            if place:
                await place.wait()
            if span.order:
                await drive_async(despite_cancellation(self._session.timeline.hold(span)))
            return self._use_up(call, cursor, recorded, span)
        finally:
            queue.leave(place)

    def _use_up(
        self, call: ToolCall, cursor: RunCursor, recorded: ToolResult, span: Span
    ) -> Difference | None:
        if objection := repeat(recorded.changes, call.context, cursor.revealed, f"tool {call.name}"):
            return objection
        self._session.timeline.end(span, recorded)
        cursor.kept.turns[-1].tool_results[call.position] = recorded
        replay_nested(self._session, recorded.runs, call.run)
        return None

    def _miss(self, call: ToolCall, difference: Difference) -> ErrorCassette:
        return self._session.miss(f"{call.run.agent.name}, turn {call.context.step},", difference)

    def _level(self) -> _Level:
        outer = current_tool(self._session)
        return outer.level if outer else self._top

    async def _run(
        self,
        call: ToolCall,
        cursor: RunCursor,
        recorded: ToolResult | None,
        span: Span,
        proceed: Proceed[ToolCall, str],
    ) -> str:
        session, outer, level = self._session, current_tool(self._session), self._level()
        kind: Kind = "recording" if call.tool.recorded else "plain"
        place = level.queue.join(call.context.deps, kind) if _shares_deps(call) else None
        scope = ToolScope(
            session, cursor, call, recorded, level, place, nested=outer.nested if outer else None
        )
        was_cancelled_after = None
        if call.tool.recorded:
            scope.nested, scope.level = [], _Level()
        elif recorded:
            was_cancelled_after = recorded.cancelled_after
        token = _current.set(scope)
        try:
            try:
                if place:
                    await place.wait()
                with self._finding_changes(scope, level.finder):
                    answer = await proceed(call)
            finally:
                level.queue.leave(place)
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

    @contextmanager
    def _finding_changes(self, scope: ToolScope, finder: ChangeFinder) -> Iterator[None]:
        """Surround a live call, to keep what a recorded tool changes in the deps, however it ends."""
        call = scope.call
        if not (call.tool.recorded and _takes_context(call)):
            yield
            return
        finder.begin(call.context)
        try:
            yield
        finally:
            try:
                scope.result.changes = finder.end(call.context).stored(f"Tool {call.name}")
                if scope.result.changes and scope.place and scope.place.was_overlapped:
                    raise ErrorCassette(
                        f"Tool {call.name} is recorded, and the deps changed while another tool ran beside "
                        "it, so a replay cannot tell whose change that was.\n"
                        "  Give the agent parallel_tools=False, or give each run deps of its own."
                    )
            except ErrorCassette as error:
                raise self._session.problem(error) from None

    async def _await_cancellation(
        self, call: ToolCall, cursor: RunCursor, recorded: ToolResult, span: Span
    ) -> None:
        """Stand in for a recorded tool whose run was cancelled. Returns only if it now is not."""
        timeline = self._session.timeline
        try:
            await drive_async(timeline.await_cancellation(span, recorded.cancelled_after or 0))
        except asyncio.CancelledError:
            if objection := self._use_up(call, cursor, recorded, span):
                self._miss(call, objection)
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

    def _note_error(self, scope: ToolScope, error: Exception) -> None:
        tool = scope.call.tool
        # What the tool's timeout cut off would be answered at once or never, so the timeout is stored.
        has_waited = scope.http or scope.has_called_recorded
        is_cut_off = has_waited and tool.timeout and error.args == timed_out(tool).args
        if (tool.recorded or is_cut_off) and not isinstance(error, Halt):
            kind = Retry.__name__ if isinstance(error, Retry) else type(error).__name__
            scope.result.raised = kind, str(error)
            self._session.note_outage(tool.name, error)

    def _keep(self, scope: ToolScope) -> None:
        session, result, before = self._session, scope.result, scope.recorded or ToolResult()
        if scope.http:
            result.http = scope.http.finish()
        if before.http:
            session.used.note_tools_http(before.http, result.http)
        if scope.call.tool.recorded:
            # Its outcome stands for all that it did, so its HTTP need not be stored.
            result.runs, result.http = session.used.nest(scope.nested or []), []
        scope.cursor.kept.turns[-1].tool_results[scope.call.position] = result
        if _doings(result) == _doings(before) or session.is_closed or not session.is_recording:
            return
        if result.has_outcome or result.http:
            session.journal_turn(scope.cursor)
        else:
            session.used.note_change()


def _takes_context(call: ToolCall) -> bool:
    bound = cast("partial[Any]", call.tool.bind(call.args, call.context))
    return any(given is call.context for given in (*bound.args, *bound.keywords.values()))


def _shares_deps(call: ToolCall) -> bool:
    """Whether the tool is given deps in which a change would be seen."""
    only_passes_them_on = isinstance(call.tool, AgentTool) and not call.tool.recorded
    return is_container(call.context.deps) and not only_passes_them_on and _takes_context(call)


def _doings(result: ToolResult) -> tuple[object, ...]:
    return result.returned, result.raised, result.changes, result.runs, result.http, result.cancelled_after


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
