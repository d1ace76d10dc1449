"""A cassette's two links in the chain: one answers from the recordings, and one keeps what is paid for."""

from __future__ import annotations

import asyncio
import time

from agentroute.errors import ErrorModel
from agentroute.intercept import Layer

from ..calls.chain import BlockHandler, Call, Flow, Handler, Proceed, Response, Wait
from ..calls.runs import ActiveRun
from ..transcript.model import RequestDelta, Turn
from ..transcript.repeats import MessagePool
from .addresses import stored_address
from .cursor import RunCursor
from .errors import Difference, ErrorCassette
from .matching import reveal
from .session import CassetteSession
from .tools import nested_runs

__tracebackhide__ = True

CANCELLATION_GRACE = 0.5


class Replayer(BlockHandler):
    """Answers a call from the cassette. One that is not there goes on when recording, and else is a miss."""

    layer = Layer.RECORD

    def __init__(self, session: CassetteSession) -> None:
        super().__init__()
        self._session = session
        self._pool = MessagePool()

    def begin(self, run: ActiveRun) -> None:
        run.conversation.pool = self._pool

    def expects(self, call: Call) -> bool:
        cursor = self._session.cursor(call.run)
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
        cursor = session.cursor(call.run) or self._begin(call)
        request = cursor.conversation.delta(call.config, call.messages)
        if turn := session.find(cursor, request):
            objection = call.objection_to(turn)
            if turn.is_cancelled:
                if response := (yield from self._await_cancellation(call, cursor, request, turn)):
                    return response
                objection = "This call was cancelled when it was recorded, and now it is not."
            elif objection is None:
                return self._replay(call, cursor, request, turn)
            if not session.is_recording:
                raise session.miss(f"{cursor.kept.agent}, turn {cursor.played + 1},", Difference(objection))
        try:
            return (yield from proceed(call))
        except ErrorCassette as error:
            raise session.problem(error) from None

    def _begin(self, call: Call) -> RunCursor:
        cursor = self._session.new_cursor(call.run)
        if (nested := nested_runs(self._session)) is not None:
            nested.append(cursor)
        return cursor

    def _replay(self, call: Call, cursor: RunCursor, request: RequestDelta, turn: Turn) -> Response:
        failure = turn.failure
        if failure and call.fallback < turn.fallback:
            # The failure is a later model's. This one was down, which was not stored.
            message = f"{call.model} was unavailable when recorded."
            return Response.failed(ErrorModel(message, kind="unavailable", transient=False))
        reply = cursor.play(request, turn, may_be_saved=self._session.is_recording)
        response = Response(
            reply, None, failure, turn.chunks, turn.wire and reveal(turn.wire, cursor.revealed)
        )
        if failure and failure.kind != "cancelled":
            response.error = ErrorModel(
                failure.message, kind=failure.kind, status=failure.status, usage=reply.usage
            )
        return response

    def _await_cancellation(
        self, call: Call, cursor: RunCursor, request: RequestDelta, turn: Turn
    ) -> Flow[Response | None]:
        """Play a call that its caller gave up on. None if the caller now waits it out."""
        call.show(turn.reply.text, turn.chunks)
        try:
            yield Wait(turn.reply.seconds + CANCELLATION_GRACE)
        except asyncio.CancelledError as error:
            reply = cursor.play(request, turn, may_be_saved=self._session.is_recording)
            return Response(reply, error, turn.failure)
        if self._session.is_recording and turn.reply.text:
            call.take_back("The recording ends here.")
        return None


class Recorder(Handler):
    """Puts each live reply in the journal as it arrives. Only the real model lies below it."""

    layer = Layer.RECORD

    def __init__(self, session: CassetteSession) -> None:
        self._session = session
        self._opened = time.monotonic()

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        cursor = self._session.cursor(call.run)
        if cursor is None or call.is_offline:
            return (yield from proceed(call))
        request = cursor.conversation.delta(call.config, call.messages)
        response = yield from proceed(call)
        if response.failure and response.failure.kind == "cancelled":
            # The caller's deadline may have run from the very start, which a replay reaches at once.
            response.reply.seconds = round(time.monotonic() - self._opened, 3)
        try:
            response.url = stored_address(call.url(), self._session.matcher.scrubber)
            self._session.record(cursor, request, call, response)
        except ErrorCassette as error:  # The call must still be charged, so this goes up as a response.
            return Response(response.reply, error, paid=response.paid)
        return response
