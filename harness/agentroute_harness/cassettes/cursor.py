"""One live run's place in a cassette."""

from __future__ import annotations

from dataclasses import replace

from agentroute.models.base import Reply

from ..calls.chain import Call, Response
from ..calls.log import copy_of
from ..calls.runs import ActiveRun, Conversation
from ..calls.work import current_work
from ..files import digest
from ..secrets import MARK
from ..text import steady_text
from ..transcript.model import RequestDelta, RunRecord, ToolResult, Turn
from .matching import Matcher, Revealed, as_recorded, reveal

__tracebackhide__ = True

WORK_MARK = "#"
"""In a run's origin, it comes before the number of the task, thread or job that began the run."""
_MOST_FIELDS = 20


class RunCursor:
    """Follows one live run through the recorded run that it plays, and collects what is to be saved of it.

    The session makes one at a run's first call, and only that run's own task moves it. `kept` differs from
    the run's own record in that it has no faked turn, and has a replayed turn exactly as it was stored.
    """

    def __init__(self, run: ActiveRun, predecessor: ActiveRun | None, matcher: Matcher) -> None:
        self.run = run
        self.kept = RunRecord(run.record.agent, caller=run.record.caller, role=run.record.role)
        self.source: RunRecord | None = None
        """The recorded run that it plays."""
        self.played = 0
        self.conversation = Conversation(run.conversation.pool)
        self.revealed: Revealed = {}
        self.outage: BaseException | None = None
        """Why the latest live call brought nothing to store."""
        self._predecessor = predecessor
        self._matcher = matcher
        self._positions: list[int] = []
        """Where each kept turn stands in the run's own record."""
        self._is_identified = False

    @property
    def is_replaying(self) -> bool:
        """Whether every turn so far came from a recording."""
        return self.played == len(self.kept.turns)

    @property
    def replayed_calls(self) -> int:
        return sum(not turn.resumed for turn in self.kept.turns[: self.played])

    @property
    def used_up(self) -> RunRecord | None:
        """The recorded run, if all of it has been played."""
        return self.source if self.source and self.played == len(self.source.turns) else None

    @property
    def upcoming(self) -> Turn | None:
        """The recorded turn that would be played next."""
        if self.source and self.is_replaying and self.played < len(self.source.turns):
            return self.source.turns[self.played]
        return None

    @property
    def holds_latest_turn(self) -> bool:
        """Whether the run's latest reply came through the cassette, rather than from a fake."""
        return self._positions[-1:] == [len(self.run.record.turns) - 1]

    def identified(self) -> RunRecord:
        """`kept`, marked with what tells this run from others that begin alike."""
        if not self._is_identified:
            run, before, comparable = self.run, self._predecessor, self._matcher.comparable
            fields = _fields(run.deps)
            # A key in the deps is the machine's own, also where a prompt or a tool shows it.
            self._matcher.scrubber.sent({name: value for name, value in fields if isinstance(value, str)})
            parts = [f"{name}={value!r}" for name, value in fields]
            if before:
                parts.append(
                    repr((before.record.agent, before.record.prompt, before.session_id, run.follows[1]))
                )
            self.kept.session = run.session_id and digest(run.session_id)
            # A digest for each part, so that one which differs on every run leaves the others to go by.
            marks = [digest(comparable(steady_text(part)))[:6] for part in parts]
            if work := current_work():
                marks.append(f"{WORK_MARK}{work.serial}")
            self.kept.origin = " ".join(marks)
            self._is_identified = True
        return self.kept

    def play(self, request: RequestDelta, turn: Turn, *, may_be_saved: bool) -> Reply:
        """Use up a recorded turn, and give its reply with this run's own secrets put back."""
        reply = copy_of(turn.reply)
        # `reveal` copies in depth, which also keeps what will be saved out of reach of the caller's edits.
        if MARK in self._note_arguments(reply) or MARK in reply.text or self.revealed or may_be_saved:
            reply.message = reveal(reply.message, self.revealed)
        # A fault may keep a tool from running, and the turn must still serve a test that has no fault.
        results = list(turn.tool_results) if self.run.is_faulted else []
        self._add(request, replace(turn, tool_results=results), reply)
        self.played += 1
        return reply

    def record(self, request: RequestDelta, call: Call, response: Response, recorded_at: str) -> None:
        """Keep a response that was just paid for."""
        reply = response.reply
        kept = replace(reply, message=as_recorded(reply.message, self.revealed), usage=reply.usage.copy())
        turn = Turn(request, kept, recorded_at, response.failure, call.fallback, response.chunks)
        turn.wire, turn.resumed = as_recorded(response.wire, self.revealed), call.is_resumption
        self._note_arguments(reply)
        turn.url = response.url
        self._add(request, turn, reply)
        self.outage = None

    def recorded_result(self, position: int) -> ToolResult | None:
        """What is stored of a tool call of the latest turn, if that turn was replayed."""
        if not self.source or not self.is_replaying:
            return None
        result = self.source.turns[self.played - 1].tool_results[position]
        return result if result.has_outcome or result.http or result.cancelled_after is not None else None

    def finished(self) -> RunRecord:
        """`kept`, with what became known after each reply: which tools ran, and how the run ended."""
        seen, is_faulted = self.run.record, self.run.is_faulted
        for at, (turn, position) in enumerate(zip(self.kept.turns, self._positions, strict=True)):
            if position >= len(seen.turns):  # The cassette closed just as this reply arrived.
                break
            turn.is_answer = seen.turns[position].is_answer
            if is_faulted and at < self.played:  # What a fault did is never recorded.
                continue
            is_last = turn is self.kept.turns[-1] and not is_faulted
            for result, fact in zip(turn.tool_results, seen.turns[position].tool_results, strict=True):
                result.ran, result.text = fact.ran, fact.text if is_last and not turn.is_answer else None
        if self.used_up and self.is_replaying:
            self.kept.order = self.used_up.order
        if not is_faulted:
            self.kept.error = seen.error
        elif self.is_replaying and self.used_up:
            self.kept.error = self.used_up.error
        return self.kept

    def _add(self, request: RequestDelta, turn: Turn, reply: Reply) -> None:
        self._positions.append(len(self.run.record.turns))
        self.kept.turns.append(turn)
        self.conversation.advance(request, None if turn.failure else reply.message)

    def _note_arguments(self, reply: Reply) -> str:
        """Tell the scrubber what the model passed to tools, and return it all."""
        written = ""
        for call in reply.tool_calls:
            arguments = call["function"]["arguments"]
            self._matcher.scrubber.note_model_arguments(arguments)
            written += arguments
        return written


def _fields(deps: object) -> list[tuple[object, object]]:
    """The name and value of each field of a run's deps."""
    if deps is None:
        return []
    fields = (deps if isinstance(deps, dict) else getattr(deps, "__dict__", None)) or {"deps": deps}
    return list(fields.items())[:_MOST_FIELDS]
