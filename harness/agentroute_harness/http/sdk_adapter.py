"""The way into the chain for another SDK: its request becomes a `Call`, and the `Response` an HTTP answer."""

from __future__ import annotations

import asyncio
import time
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from agentroute.errors import ErrorModel
from agentroute.intercept import Halt
from agentroute.models.base import Message, ModelChoice, Reply, assistant_message

from ..calls.broken_off import is_reply_lost
from ..calls.chain import BlockHandler, Call, Flow, Handler, Pause, Response, Send, chain
from ..calls.drivers import resume, until_sent
from ..cassettes.errors import ErrorCassette
from ..cassettes.session import CassetteSession
from ..files import shown
from ..providers.base import Kind
from ..providers.call import DamagedWire, ProviderCall
from ..providers.messages import Headers, HttpResponse, media_type_of
from ..secrets import Scrubber
from ..transcript.contents import every_run
from ..transcript.model import Turn
from .bodies import response_of
from .compression import UnstorableBody, refusal
from .conversations import Conversations
from .exchanges import read_past_the_end
from .messages import Answer, Capture, Replay

__tracebackhide__ = True

_conversations: WeakKeyDictionary[BlockHandler, Conversations] = WeakKeyDictionary()


class _NoResponse(Send):
    """Like a `Send`, this hands a call back to its client. It was recorded with no response."""


@dataclass(slots=True, eq=False)
class SdkCall(Call):
    """A call that came as HTTP. `http` is the request that would be sent, after any swap of its model."""

    http: ProviderCall = field(kw_only=True)
    history: list[Message] | None = field(kw_only=True)
    session: CassetteSession | None = field(kw_only=True)
    capture: Capture | None = None
    """Its live response, once it has been sent."""

    def with_model(self, model: ModelChoice) -> Call:
        """The request itself is changed, so the model that the recording names is the one that answered."""
        try:
            if not isinstance(model, str):
                raise ValueError("it takes one model's name, which is sent to the SDK's own server")
            self.http = self.http.with_model(model).as_read_in(_stored_replies(self.session))
        except ValueError as why:
            raise self.problem(
                ErrorCassette(f"The model of a call by another SDK cannot be swapped: {why}.")
            ) from None
        if self.history is not None:
            self.http.prepend_history(self.history)
        self.config = self.http.config
        return self

    def url(self) -> str:
        return self.http.request.url.geturl()

    def seconds_unread(self) -> float | None:
        last_read = self.capture and self.capture.last_read
        return time.monotonic() - last_read if last_read else None

    def pieces_within(self, marks: list[int]) -> list[int]:
        ends = self.http.piece_ends(b"".join(self.capture.chunks)) if self.capture and marks else []
        return [bisect(ends, size) for size in marks]

    def show(self, text: str, chunks: list[int], pauses: Sequence[Pause]) -> Flow[None]:
        """A client may never ask for the response, and so must not be kept waiting until it does."""
        yield _NoResponse(self)

    def objection_to(self, turn: Turn) -> str | None:
        return self.http.can_replay(turn)

    def problem(self, error: ErrorCassette) -> ErrorCassette:
        return self.session.problem(error) if self.session else error


def answer_call(
    http: ProviderCall, handlers: Sequence[Handler], session: CassetteSession | None, *, blocks_thread: bool
) -> Flow[Answer | Capture | Replay]:
    """Take an SDK's call through `handlers`. A `Capture` finishes it once the response has been read."""
    conversations = _conversations_of(handlers)
    http = http.as_read_in(_stored_replies(session))
    if (history := conversations.history_of(http)) is not None:
        http.prepend_history(history)
    conversations.join_replies(http, session.stored if session else None)
    run = conversations.run_of(http, handlers)
    step = len(run.record.turns) + 1
    call = SdkCall(
        run,
        http.config,
        http.messages,
        step,
        is_streamed=http.is_streamed,
        blocks_thread=blocks_thread,
        http=http,
        history=history,
        session=session,
    )

    return (yield from _Passage(call, conversations, chain(handlers)(call), http).go_on())


@dataclass(slots=True, eq=False)
class _Passage:
    """One call on its way down the chain and up again. It stops wherever the client has to act."""

    call: SdkCall
    conversations: Conversations
    flow: Flow[Response]
    asked: ProviderCall
    """The request as its client made it, before any swap of its model."""

    def go_on(self) -> Flow[Answer | Capture | Replay]:
        call = self.call
        outcome = yield from until_sent(self.flow)
        is_one_piece = partial(_is_one_piece, call.http.kind, call.is_streamed)
        if isinstance(outcome, _NoResponse):
            self.conversations.open_replays.add(self._give_up)
            return Replay(self._await_response(), give_up=self._give_up)
        if isinstance(outcome, Send):
            capture = call.capture = Capture(call.http.for_sending(), self._keep, call.on_arrival)
            capture.is_one_piece = is_one_piece
            self.conversations.open_captures[capture] = call.run, call.http
            return capture
        answer, reply_id = _written(call, outcome)
        self._note(outcome, reply_id)
        if outcome.before_end and not outcome.failure and is_one_piece(200, answer.headers):
            answer.pauses = ()  # Its status is held back too.
            return Replay(_after(outcome.before_end, answer))
        return answer

    def _await_response(self) -> Flow[Answer | Capture]:
        self.conversations.open_replays.discard(self._give_up)
        outcome = yield from self.go_on()
        return (yield from outcome.response) if isinstance(outcome, Replay) else outcome

    def _give_up(self) -> None:
        self.conversations.open_replays.discard(self._give_up)
        with suppress(StopIteration, asyncio.CancelledError):
            self.flow.throw(asyncio.CancelledError())

    def _keep(self, capture: Capture) -> Flow[None] | None:
        self.conversations.open_captures.pop(capture, None)
        try:
            response, reply_id = _received(self.call, capture)
            response = resume(self.flow, response)
        finally:
            self.flow.close()
        if isinstance(response.error, Halt):
            raise response.error
        self._note(response, reply_id)
        return response.before_end() if response.before_end else None

    def _note(self, response: Response, reply_id: Any) -> None:
        run, http = self.call.run, self.call.http
        if response.is_outage:
            self.conversations.note_outage(run, self.asked.config, self.asked.messages, response.error)
        else:
            self.conversations.note_reply(
                run, response, [] if response.failure else http.history_keys(reply_id)
            )


def _is_one_piece(kind: Kind, is_streamed: bool, status: int, headers: Headers) -> bool:
    """Whether a response is of use only as a whole, unlike a stream of events or of audio."""
    if status >= 300:
        return True
    return not is_streamed and (kind == "chat" or media_type_of(headers) == "application/json")


def _after(wait: Callable[[], Flow[None]], answer: Answer) -> Flow[Answer | Capture]:
    yield from wait()
    return answer


def _stored_replies(session: CassetteSession | None) -> Iterator[Message]:
    """The replies that the cassette can play. It is opened only if they are asked for."""
    if session is None or session.mode == "all":
        return
    session.open()
    for run in every_run(session.stored) if session.stored else []:
        yield from (turn.reply.message for turn in run.turns)


def _conversations_of(handlers: Sequence[Handler]) -> Conversations:
    """Those of the innermost block: the script if there is one, else the cassette, else the faults."""
    block = next((handler for handler in reversed(handlers) if isinstance(handler, BlockHandler)), None)
    if block is None:
        return Conversations()
    if found := _conversations.get(block):
        return found
    new = Conversations()
    if (found := _conversations.setdefault(block, new)) is new:  # Another thread may have been first.
        block.at_finish(lambda: _conversations.pop(block).end_captures())
    return found


def _received(call: SdkCall, capture: Capture) -> tuple[Response, Any]:
    """What the real model answered, and what its server calls that reply."""
    is_stream = capture.status and (call.http.is_streamed or call.http.kind != "chat")
    if not (capture.is_whole or capture.error or is_stream):
        return Response.cancelled(asyncio.CancelledError()), None
    scrubber = call.session.matcher.scrubber if call.session else Scrubber()
    try:
        seconds = time.monotonic() - capture.started
        received = call.http.read_response(response_of(capture), scrubber, seconds, price=call.price)
    except UnstorableBody as why:
        unread = Reply(assistant_message(None))
        return Response(unread, call.problem(refusal(capture.request, why)), paid=unread.usage), None
    except ErrorModel as error:
        empty = Reply(assistant_message(None), error.usage)
        is_broken_off = capture.status == 200 or is_reply_lost(capture.error)
        return Response(empty, error, paid=error.usage, may_be_billed=is_broken_off), None
    reply = received.reply
    if capture.is_cancelled and "cut" in received.wire:
        received.failure = Response.cancelled(asyncio.CancelledError()).failure
    return Response(reply, failure=received.failure, wire=received.wire, paid=reply.usage), received.id


def _written(call: SdkCall, response: Response) -> tuple[Answer, Any]:
    """The HTTP answer for a response that no server gave just now, and what that answer calls its reply."""
    http, error = call.http, response.error
    if response.wire is not None:
        return _replayed(call, response)
    if error is None:
        written = http.write_reply(response.reply)
        return Answer.of(written), http.reply_id_of(written)
    if not isinstance(error, ErrorModel):
        raise error
    # With no HTTP status, these two are failures of the connection, as the client would meet them.
    if error.status is None and error.kind == "timeout":
        return Answer.timeout(), None
    if error.status is None and error.kind == "unavailable":
        return Answer.of(http.write_broken_stream(response.reply)), None
    return Answer.of(http.write_error(error)), None


def _replayed(call: SdkCall, response: Response) -> tuple[Answer, Any]:
    assert call.session, "Only a cassette gives a response with a wire."
    subject = f"{call.run.record.agent}, turn {call.step},"
    try:
        replayed, reply_id = call.http.replay(response.wire, response.reply.message)
    except DamagedWire as error:
        raise call.problem(
            ErrorCassette(
                f"{subject} in {shown(call.session.path)} has a damaged `wire` ({error}).\n"
                "  Restore the file from git, or record it anew with --rerecord."
            )
        ) from None
    answer = Answer.of(replayed, partial(read_past_the_end, call.session, subject))
    answer.pauses = _pauses(response, replayed, call.http.closing_pieces)
    return answer, reply_id


def _pauses(response: Response, replayed: HttpResponse, closing_pieces: int) -> list[Pause]:
    """The response's pauses and its end, each at a place that the reader is sure to reach."""
    count = len(replayed.chunks)
    pauses = [replace(pause, position=min(pause.position, count - 1)) for pause in response.pauses]
    if response.before_end is None:
        return pauses
    reached = max((pause.position for pause in pauses if pause.was_reached), default=0)
    if replayed.is_whole:
        end = max(reached, count - closing_pieces)
    elif response.failure:  # It is cancelled as its reader waits for more.
        end = count
    else:  # It is left early.
        end = reached
    return [*(pause for pause in pauses if pause.position <= end), Pause(end, response.before_end)]
