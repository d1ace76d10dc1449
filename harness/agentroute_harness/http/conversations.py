"""Which run another SDK's call belongs to. An SDK never says, so it is worked out from the messages.

A call goes on with a run when it answers the tool calls of that run's latest reply. Any other begins one.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextvars import ContextVar

from agentroute.errors import ErrorModel
from agentroute.models.base import Message, assistant_message, message_text
from agentroute.run import current_run

from ..calls.agent_adapter import caller_of
from ..calls.chain import Call, Handler, Response
from ..calls.runs import AFTER_THE_RUN, ActiveRun, current_name, current_role
from ..providers.call import ProviderCall
from ..providers.messages import header
from ..secrets import Scrubber
from ..transcript.model import RequestConfig, RunRecord, Transcript
from ..transcript.pairing import with_whole_replies
from .bodies import response_of
from .compression import UnstorableBody
from .messages import Capture

__tracebackhide__ = True

_NAME_HEADER = "x-agentroute-name"
"""Names a run from inside any program, as `named` does from around it."""

_latest: ContextVar[int] = ContextVar("agentroute_latest_conversation", default=0)
"""The number of the run that this task or thread last made a call for."""


class Conversations:
    """The runs of other SDKs under one cassette, script or set of faults, and what each is waiting for.

    The SDK adapter makes one at the block's first call, and drops it as the block ends. Calls come on any
    thread. The lock guards the tables of runs, and is never held while a call is in flight.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._awaiting: defaultdict[tuple[str, ...], list[ActiveRun]] = defaultdict(list)
        """Runs that can go on, by the tools that they wait for. Ids will not do: clients make them up."""
        self._awaiting_by_number: dict[int, ActiveRun] = {}
        self._unanswered: list[tuple[RequestConfig, list[Message], ActiveRun]] = []
        """Calls that met an outage, which the SDK may be about to retry."""
        self._histories: dict[str, list[Message]] = {}
        """What the server remembers under each name."""
        self._siblings: dict[str, tuple[str, ...]] = {}
        """By the id of each parallel tool call, the ids of all the calls of its reply."""
        self.open_captures: dict[Capture, tuple[ActiveRun, ProviderCall]] = {}
        """The live responses that their callers have not read to the end, with the run and call of each."""
        self.open_replays: set[Callable[[], None]] = set()
        """What gives up each replayed call whose client has not asked for the response."""

    def history_of(self, call: ProviderCall) -> list[Message] | None:
        """The messages that the server would put before those of `call`."""
        self._end_answered_streams(call.messages)
        return self._histories.get(call.history_key or "")

    def join_replies(self, call: ProviderCall, stored: Transcript | None) -> None:
        """Put together each reply that `call` sends back in parts, unless the cassette has it in parts."""
        if (
            not self._siblings
            or (whole := with_whole_replies(call.messages, self._siblings)) == call.messages
        ):
            return
        openings = (run.turns[0].request.added for run in (stored.runs if stored else ()))
        if all(with_whole_replies(opening, self._siblings) == opening for opening in openings):
            call.messages = whole

    def run_of(self, call: ProviderCall, handlers: Sequence[Handler]) -> ActiveRun:
        """The run that `call` repeats an attempt of, goes on with, or begins."""
        with self._lock:
            run = self._retried(call) or self._continued(call, handlers)
            parent = self._awaiting_by_number.get(_latest.get())
        if run is None:
            run = _new_run(call, parent)
            for handler in handlers:
                handler.begin(run)
        _latest.set(run.number)
        run.lead_from(AFTER_THE_RUN)
        return run

    def note_outage(
        self, run: ActiveRun, config: RequestConfig, messages: list[Message], error: object
    ) -> None:
        """An outage ends the run, unless the very same call comes again."""
        run.record.error = f"{type(error).__name__}: {error}"
        with self._lock:
            self._unanswered.append((config, messages, run))

    def note_reply(self, run: ActiveRun, response: Response, history_keys: list[str]) -> None:
        with self._lock:
            if response.reply.tool_calls:
                self._awaiting[_call_names(response.reply.message)].append(run)
                self._awaiting_by_number[run.number] = run
            if len(ids := _call_ids(response.reply.message)) > 1:
                self._siblings |= dict.fromkeys(ids, ids)
            for name in history_keys:
                self._histories[name] = run.conversation.messages

    def end_captures(self) -> None:
        """Keep what has been read of the responses that are still open."""
        for capture in list(self.open_captures):
            capture.end()
        for give_up in list(self.open_replays):
            give_up()

    def _end_answered_streams(self, messages: list[Message]) -> None:
        """A caller may act on a stream's tool calls without reading it to its end or closing it."""
        if not (self.open_captures and messages and messages[-1]["role"] == "tool"):
            return
        call_id = str(messages[-1].get("tool_call_id"))
        history = messages[: _end_of_last_reply(messages)]
        if not self._is_awaited(call_id, history) and (stream := self._asker(call_id, history)):
            stream.end()

    def _is_awaited(self, call_id: str, history: list[Message]) -> bool:
        """Whether a reply that has ended asked for this tool call."""
        latest, gist = _latest.get(), _gist(history)
        for run in list(self._awaiting_by_number.values()):
            said = run.conversation.messages
            # The id alone will not do, since some APIs' calls are only numbered.
            if call_id in _call_ids(said[-1]) and (
                not history or run.number == latest or _gist(said) == gist
            ):
                return True
        return False

    def _asker(self, call_id: str, history: list[Message]) -> Capture | None:
        """The open stream that most likely asked for this tool call."""
        calls = (call for message in reversed(history) for call in message.get("tool_calls") or [])
        name = next((call["function"]["name"] for call in calls if call["id"] == call_id), call_id)
        before_the_reply = _gist(history[:-1])
        ranks: dict[Capture, tuple[bool, bool]] = {}
        for capture, (run, call) in list(self.open_captures.items()):
            is_latest = run.number == _latest.get()
            is_same_chat = is_latest or _gist(call.messages) == before_the_reply
            # There may be many streams, so only the likely ones are parsed.
            if is_same_chat or f'"{call_id}"'.encode() in b"".join(capture.chunks):
                so_far = _said_so_far(capture, call)
                has_id = call_id in _call_ids(so_far)
                # A client may make up ids, and then the tool's name has to do.
                if has_id or (is_same_chat and name in _call_names(so_far)):
                    ranks[capture] = has_id, is_latest
        return max(ranks, key=ranks.__getitem__, default=None)

    def _retried(self, call: ProviderCall) -> ActiveRun | None:
        """Only the same call makes an outage good, since a replay begins with the one that failed."""
        for position, (config, messages, run) in enumerate(self._unanswered):
            if (config, messages) == (call.config, call.messages):
                del self._unanswered[position]
                run.record.error = None
                return run
        return None

    def _continued(self, call: ProviderCall, handlers: Sequence[Handler]) -> ActiveRun | None:
        messages = call.messages
        end = _end_of_last_reply(messages)
        waiting = self._awaiting.get(_call_names(messages[end - 1]), []) if end else []
        if not waiting:
            return None
        latest, ids = _latest.get(), _call_ids(messages[end - 1])
        same_ids = [run for run in waiting if _call_ids(run.conversation.messages[-1]) == ids]
        fitting = [run for run in same_ids if run.number == latest]
        if len(same_ids) != 1 or not fitting:
            # The SDK may send a message back with other trimmings, and the caller may trim the history.
            gist = _gist(messages[:end])
            fitting = [
                run for run in same_ids or waiting if _gist(run.conversation.messages) == gist
            ] or fitting
        if not fitting:
            return None
        if len(fitting) > 1:
            fitting.sort(key=lambda run: (not _is_expected(run, call, handlers), run.number != latest))
        waiting.remove(fitting[0])
        del self._awaiting_by_number[fitting[0].number]
        return fitting[0]


def _new_run(call: ProviderCall, waiting_run: ActiveRun | None) -> ActiveRun:
    """A run inside a tool of one of our agents, or of `waiting_run`, or of neither."""
    caller, role = caller_of(current_run.get()), current_role()
    name = header(call.request.headers, _NAME_HEADER).strip() or current_name()
    record = RunRecord(
        name if name and call.kind == "chat" else call.agent,
        caller=caller.record.agent if caller else None,
        role=role if call.kind == "chat" or role != "agent" else call.kind,
        pending_prompt=message_text(call.messages[-1]) if call.messages else "",
    )
    return ActiveRun(record, waiting_run or caller)


def _end_of_last_reply(messages: list[Message]) -> int:
    """How many messages there are up to and with the model's last. 0 if it has said nothing."""
    return next((at for at in range(len(messages), 0, -1) if messages[at - 1]["role"] == "assistant"), 0)


def _said_so_far(capture: Capture, call: ProviderCall) -> Message:
    """The reply in a response that is still open, as far as it has been read."""
    try:
        return call.read_response(response_of(capture), Scrubber()).reply.message
    except (ErrorModel, UnstorableBody):  # These are reported when the capture ends.
        return assistant_message(None)


def _is_expected(run: ActiveRun, call: ProviderCall, handlers: Sequence[Handler]) -> bool:
    as_next = Call(run, call.config, call.messages, len(run.record.turns) + 1)
    return any(handler.expects(as_next) for handler in handlers)


def _call_ids(message: Message) -> tuple[str, ...]:
    return tuple(call["id"] for call in message.get("tool_calls") or [])


def _call_names(message: Message) -> tuple[str, ...]:
    return tuple(call["function"]["name"] for call in message.get("tool_calls") or [])


def _gist(messages: list[Message]) -> list[tuple[str, object]]:
    return [(message["role"], _call_names(message) or message_text(message)) for message in messages]
