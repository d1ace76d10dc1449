"""A cassette's two links in the chain: one answers from the recordings, and one keeps what is paid for."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from agentroute import intercept
from agentroute.errors import ErrorModel
from agentroute.intercept import Layer
from agentroute.result import Result
from agentroute.run import Run

from ..calls.agent_adapter import active_run
from ..calls.chain import BlockHandler, Call, Flow, Handler, Proceed, Response, Wait
from ..calls.drivers import drive_async
from ..calls.jobs import Job
from ..calls.log import copy_of
from ..calls.runs import ActiveRun
from ..transcript.model import Failure, RequestDelta, Turn
from ..transcript.repeats import MessagePool
from .addresses import stored_address
from .cursor import RunCursor
from .errors import NOT_CANCELLED, Difference, ErrorCassette, ErrorCassetteWrite
from .head_start import despite_cancellation
from .matching import reveal
from .session import CassetteSession
from .spans import Span
from .tools import nested_runs

__tracebackhide__ = True

_MOST_SECONDS_IN_LINE = 1.0
_POLL_SECONDS = 0.001


class Replayer(BlockHandler):
    """Answers a call from the cassette. One that is not there goes on when recording, and else is a miss.

    A cassette makes one. It also tells the session's timeline when each call and each run begins and ends.
    """

    layer = Layer.RECORD

    def __init__(self, session: CassetteSession) -> None:
        super().__init__()
        self._session = session
        self._pool = MessagePool()
        self._in_flight: dict[RunCursor, Callable[[], None]] = {}
        """For each run that waits on a call, what keeps that call as cancelled if the block ends first."""

    def begin(self, run: ActiveRun) -> None:
        run.conversation.pool = self._pool

    def expects(self, call: Call) -> bool:
        cursor = self._session.used.cursor(call.run)
        if not (cursor and cursor.upcoming):
            return False
        # Only the messages count, since the model may yet be swapped.
        request = cursor.conversation.delta(cursor.upcoming.request.config, call.messages)
        return self._session.matcher.same_ask(cursor.upcoming.request, request, {})

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        if call.is_offline:
            return (yield from proceed(call))
        session = self._session
        if call.run.is_faulted:
            session.keep_unplayed()
        cursor = session.used.cursor(call.run) or self._begin(call)
        request = cursor.conversation.delta(call.config, call.messages)
        if turn := (yield from self._find(cursor, request)):
            objection = call.objection_to(turn)
            if turn.is_cancelled and not turn.wire:
                if response := (yield from self._await_cancellation(call, cursor, request, turn)):
                    return response
                objection = NOT_CANCELLED
            elif objection is None:
                return (yield from self._replay(call, cursor, request, turn))
            if not session.is_recording:
                raise session.miss(f"{cursor.kept.agent}, turn {cursor.played + 1},", Difference(objection))
        else:
            yield from self._await_deadline(call, cursor)
            yield from self._await_the_end(cursor)
            if not session.is_recording:
                raise session.miss_of(cursor, request)
        return (yield from self._pass_on(call, cursor, request, proceed))

    async def run(self, run: Run, proceed: intercept.Proceed[Run, Result[Any]]) -> Result[Any]:
        """A run ends in its turn too, since its memory or its validators may take longer than another's."""
        timeline = self._session.timeline
        span = timeline.begin(is_answered=False)
        try:
            return await proceed(run)
        finally:
            if cursor := self._session.used.cursor(active_run(run)):
                span.order = timeline.recorded_order(cursor.source)
                try:
                    if span.order and cursor.used_up:
                        await drive_async(despite_cancellation(timeline.hold(span)))
                    elif not cursor.is_replaying:
                        await drive_async(despite_cancellation(timeline.hold_live(span)))
                finally:
                    timeline.end(span, cursor.kept)

    def finish(self) -> None:
        """End the block. A call that an abandoned thread still waits on is kept as cancelled."""
        super().finish()
        for keep in list(self._in_flight.values()):
            keep()

    def _begin(self, call: Call) -> RunCursor:
        cursor = self._session.new_cursor(call.run)
        if (nested := nested_runs(self._session)) is not None:
            nested.append(cursor)
        return cursor

    def _find(self, cursor: RunCursor, request: RequestDelta) -> Flow[Turn | None]:
        """The recorded turn. Of runs that are alike, a job takes its own only after the jobs before it."""
        session, job = self._session, cursor.run.job
        if job is None:
            return session.find(cursor, request)
        try:
            if not cursor.kept.turns and session.has_several_runs_for(request):
                yield from _after_those_ahead(job)
            return session.find(cursor, request)
        finally:
            job.is_in_line = False

    def _replay(self, call: Call, cursor: RunCursor, request: RequestDelta, turn: Turn) -> Flow[Response]:
        failure, timeline = turn.failure, self._session.timeline
        if failure and call.fallback < turn.fallback:
            # The failure is a later model's. This one was down, which was not stored.
            message = f"{call.model} was unavailable when recorded."
            return Response.failed(ErrorModel(message, kind="unavailable", transient=False))
        span = timeline.begin(turn, turn.reply.seconds)
        is_streamed = call.is_streamed and (failure is None or turn.is_cancelled)
        pauses = timeline.pauses(span) if is_streamed else []
        # A stream's reader may act on its text, and cause what came before its end. So the text goes first.
        # An SDK's call is played before it waits, since a cancellation may end that wait.
        plays_first = call.is_streamed or not call.is_from_agent
        waits_at_end = turn.is_cancelled or pauses or (span.order and plays_first and _is_whole(turn))
        if span.order and not waits_at_end:
            yield from despite_cancellation(timeline.hold(span))
        reply = cursor.play(request, turn, may_be_saved=self._session.is_recording)
        wire = turn.wire and reveal(turn.wire, cursor.revealed)
        response = Response(reply, None, failure, turn.chunks, wire, pauses=pauses)
        if failure and failure.kind != "cancelled":
            response.error = ErrorModel(
                failure.message, kind=failure.kind, status=failure.status, usage=reply.usage
            )
        if waits_at_end:
            response.before_end = partial(self._end_in_turn, call, span, cursor.kept.turns[-1])
        else:
            timeline.end(span, cursor.kept.turns[-1])
        return response

    def _end_in_turn(self, call: Call, span: Span, turn: Turn) -> Flow[None]:
        timeline = self._session.timeline
        try:
            if turn.is_cancelled:
                yield from timeline.await_cancellation(span, turn.reply.seconds)
            elif _is_whole(turn):  # One that was left early ended whenever its reader closed it.
                hold = timeline.hold(span)
                yield from despite_cancellation(hold) if call.is_from_agent else hold
        finally:
            timeline.end(span, turn)

    def _await_cancellation(
        self, call: Call, cursor: RunCursor, request: RequestDelta, turn: Turn
    ) -> Flow[Response | None]:
        """Play a call that its caller gave up on. None if the caller now waits it out."""
        session = self._session
        span = session.timeline.begin(turn, turn.reply.seconds)

        def play() -> None:
            cursor.play(request, turn, may_be_saved=session.is_recording)
            session.timeline.end(span, cursor.kept.turns[-1])

        self._in_flight[cursor] = play
        try:
            yield from call.show(turn.reply.text, turn.chunks, session.timeline.pauses(span))
            yield from session.timeline.await_cancellation(span, turn.reply.seconds)
        except asyncio.CancelledError as error:
            if not session.is_closed:
                play()
            return Response(copy_of(turn.reply), error, turn.failure)
        finally:
            del self._in_flight[cursor]
        session.open()  # The wait may have ended because the block has.
        if session.is_recording and turn.reply.text:
            call.take_back("The recording ends here.")
        return None

    def _await_deadline(self, call: Call, cursor: RunCursor) -> Flow[None]:
        """Hold back another SDK's run that was recorded only as far as a tool, and now goes on from there.

        A deadline may have struck in that tool, where we see nothing. With no latency before it, the tool
        now finishes early, so the deadline is at most that latency away. Returns only if it does not come.
        """
        session, recorded = self._session, cursor.used_up
        if call.is_from_agent or call.blocks_thread or recorded is None or session.stored is None:
            return
        # A run in the journal may stop at a tool too, but only because the recording was cut short.
        if recorded.turns[-1].reply.tool_calls and recorded in session.stored.runs:
            latency = sum(turn.reply.seconds for turn in recorded.turns)
            yield from session.timeline.await_cancellation(session.timeline.begin(), latency)
            session.open()  # The wait may have ended because the block has.

    def _await_the_end(self, cursor: RunCursor) -> Flow[None]:
        """Hold back an abandoned job that has got further than it had when the recorded block ended.

        Returns only if the block goes on. A request that may be a recorded one, changed, is not held.
        """
        session = self._session
        if cursor.upcoming or not session.timeline.is_in_abandoned_job():
            return
        if cursor.used_up or not session.runs_on_offer():
            yield from session.timeline.await_the_end()
            session.open()

    def _pass_on(
        self, call: Call, cursor: RunCursor, request: RequestDelta, proceed: Proceed
    ) -> Flow[Response]:
        session, turns = self._session, cursor.kept.turns
        span, known = session.timeline.begin(), len(turns)

        if call.is_streamed:
            call.on_arrival = partial(session.timeline.note_arrival, span)

        def end() -> None:
            if len(turns) > known:
                span.count_in_pieces(call)
                session.timeline.end(span, turns[known])

        def abandon() -> None:
            response = Response.cancelled(asyncio.CancelledError(), call.pieces.copy())
            response.reply.seconds = session.timeline.elapsed()
            with session.lock:
                if len(turns) == known:  # Or else the reply has just arrived after all.
                    session.record(cursor, request, call, response)
            end()

        def end_in_turn() -> Flow[None]:
            try:
                yield from session.timeline.hold_live(span)
            finally:
                end()

        self._in_flight[cursor] = abandon
        try:
            response = yield from proceed(call)
        except ErrorCassette as error:
            raise session.problem(error) from None
        except (
            asyncio.CancelledError
        ):  # The spend cap was holding it back, and a replay will be asked for it.
            abandon()
            raise
        finally:
            self._in_flight.pop(cursor, None)
        if not call.is_from_agent:
            response.before_end = end_in_turn
        elif response.error:  # Its run ends in turn.
            end()
        else:
            response.before_end = lambda: despite_cancellation(end_in_turn())
        return response


def _after_those_ahead(job: Job) -> Flow[None]:
    job.is_waiting, give_up_at = True, time.monotonic() + _MOST_SECONDS_IN_LINE
    while ahead := job.ahead():
        if time.monotonic() > give_up_at:
            for idle in (other for other in ahead if not other.is_waiting):
                idle.is_in_line = False
        yield Wait(_POLL_SECONDS)


def _is_whole(turn: Turn) -> bool:
    """Whether a turn has a reply that its caller read to the end."""
    return turn.failure is None and "cut" not in (turn.wire or {})


class Recorder(Handler):
    """Puts each live reply in the journal as it arrives. Only the real model lies below it."""

    layer = Layer.RECORD

    def __init__(self, session: CassetteSession) -> None:
        self._session = session

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        cursor = self._session.used.cursor(call.run)
        if cursor is None or call.is_offline:
            return (yield from proceed(call))
        request = cursor.conversation.delta(call.config, call.messages)
        with self._session.room_for(request):
            response = yield from proceed(call)
        if response.is_cancelled:
            # The caller's deadline may have run from the very start, which a replay reaches at once.
            response.reply.seconds = self._session.timeline.elapsed()
        if response.failure and response.failure.kind == "rejected" and self._was_answered(cursor, request):
            response = _as_outage(response, response.failure)
        try:
            response.url = stored_address(call.url(), self._session.matcher.scrubber)
            self._session.record(cursor, request, call, response)
        except ErrorCassetteWrite:
            # The reply is in the reserve, and the next call is refused. To raise now could cancel others.
            return response
        except ErrorCassette as error:  # The call must still be charged, so this goes up as a response.
            return Response(response.reply, error, paid=response.paid)
        return response

    def _was_answered(self, cursor: RunCursor, request: RequestDelta) -> bool:
        """Whether a run that is wholly live began just as one did that the file holds with no failure."""
        if cursor.played:
            return False
        first = cursor.kept.turns[0].request if cursor.kept.turns else request
        return any(
            not any(turn.failure for turn in run.turns)
            and self._session.matcher.same_ask(run.turns[0].request, first, {})
            for run in self._session.runs_in_file()
        )


def _as_outage(response: Response, failure: Failure) -> Response:
    """Whatever its words, to turn down a request that was answered before says nothing about the agent."""
    error = ErrorModel(
        f"{failure.message}\n  The file holds a good answer. To record the failure, delete it.",
        kind="unavailable",
        status=failure.status,
        transient=False,
        usage=response.reply.usage,
    )
    return replace(response, error=error, failure=None, wire=None)
