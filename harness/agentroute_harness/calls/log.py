"""Writing the transcript: a turn for each call, and the runs in an order that latency does not change.

Runs form a tree. A run hangs under the one whose tool started it or, failing that, under the last run that
its task or a parent task finished. Reading the tree depth first keeps each conversation together.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby

from agentroute.intercept import Halt
from agentroute.models.base import Message, Reply

from ..secrets import Scrubber
from ..transcript.model import OTHER_CALLS, Role, RunRecord, ToolResult, Turn
from ..transcript.scrubbing import scrub_run
from ..transcript.trace import Trace
from ..transcript.view import answers_to
from . import current
from .chain import BlockHandler, Call, Flow, Handler, Proceed, Response
from .log_listeners import log_listeners
from .runs import AFTER_THE_RUN, ActiveRun, Place, this_thread

__tracebackhide__ = True


class TurnKeeper(Handler):
    """Adds each call to its run's record, as the caller saw it: replayed, scripted, faulted or live."""

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        run = call.run
        request = run.conversation.delta(call.config, call.messages)
        if run.conversation.pool and len(request.added) == len(call.messages):
            call.messages = request.added  # The cassette knows the pool's copies at a glance.
        note_tool_results(run, request.added)
        run.record.unbilled_calls += 1
        try:
            response = yield from proceed(call)
        except Halt:  # It was refused, as for a miss or the spend cap.
            run.record.unbilled_calls -= 1
            raise
        if not response.is_cancelled:
            run.record.unbilled_calls -= 1
        if response.is_outage:
            return response
        reply, calls = response.reply, response.reply.tool_calls
        turn = Turn(
            request,
            copy_of(reply),
            failure=response.failure,
            fallback=call.fallback,
            tool_results=[ToolResult(ran=False if call.is_from_agent else None) for _ in calls],
            is_answer=call.is_answer(reply),
            resumed=call.is_resumption,
        )
        run.record.turns.append(turn)
        run.conversation.advance(request, None if response.failure else reply.message)
        return response


def note_tool_results(run: ActiveRun, messages: list[Message]) -> None:
    """Fill in the results of the latest turn's tool calls, from the messages that follow it."""
    turn = run.record.turns[-1] if run.record.turns else None
    if turn is None or not turn.tool_results:
        return
    for result, text in zip(turn.tool_results, answers_to(turn.reply.tool_calls, messages), strict=True):
        if text is not None:
            result.text = text
            if result.ran is None:  # Another SDK's tool, of which its result is all that we see.
                result.ran = True


def copy_of(reply: Reply) -> Reply:
    """A copy that the caller's later pricing or editing of `reply` leaves alone."""
    return Reply(
        reply.message.copy(), reply.usage.copy(), reply.finish, reply.model, reply.provider, reply.seconds
    )


class RunLog(Handler):
    """The runs that began under one cassette or one script, which makes it and keeps it as long as itself.

    Runs may begin on any thread. Each is added in one dict operation and readers work on a copy, so there is
    no lock.
    """

    def __init__(self, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        self._runs: dict[int, ActiveRun] = {}
        self._thread = this_thread()
        self._searched: dict[int, object] = {}
        """How far each run had got when it was last searched for secrets."""
        self._announce()

    def begin(self, run: ActiveRun) -> None:
        for key in run.api_keys:
            self.scrubber.expect_key(key)
        self._runs[run.number] = run
        self._announce()

    def _announce(self) -> None:
        for listener in log_listeners:
            listener(self)

    def informed_scrubber(self) -> Scrubber:
        """The log's scrubber, once it has met the secrets of every run so far. A replay searches none."""
        progress = {run: _progress(run.record) for run in self._runs.copy().values()}
        changed = [run for run in progress if self._searched.get(run.number) != progress[run]]
        if changed:
            records = [run.record for run in changed]
            for record in records:
                scrub_run(record, self.scrubber)
            Trace.of(records, self.scrubber).scrubbed()  # It also has a prompt that got no reply.
            self._searched |= {run.number: progress[run] for run in changed}
        return self.scrubber

    def trace(self, role: Role = "agent") -> Trace:
        roles = (role, *OTHER_CALLS) if role == "agent" else (role,)
        return Trace.of((run.record for run in self.in_order() if run.record.role in roles), self.scrubber)

    def running_tools(self) -> list[str]:
        """The names of the tools that are running now, the latest first."""
        return [name for run in list(self._runs.values()) for name in run.running_tools][::-1]

    def has_faulted_run(self) -> bool:
        return any(run.is_faulted for run in list(self._runs.values()))

    def predecessor(self, run: ActiveRun) -> ActiveRun | None:
        """The run that led to `run`, if it is in this log."""
        return self._runs.get(run.follows[0])

    def in_order(self) -> list[ActiveRun]:
        """Every run so far, in conversation order."""
        runs = self._runs.copy()
        if len(runs) < 2:
            return list(runs.values())
        below: defaultdict[int, list[tuple[Place, ActiveRun]]] = defaultdict(list)
        for run in runs.values():
            above, place = run.follows if run.follows[0] in runs else (0, AFTER_THE_RUN)
            below[above].append((place, run))
        ordered, stack = [], list(_ordered_siblings(below[0], self._thread))[::-1]
        while stack:
            ordered.append(run := stack.pop())
            stack += list(_ordered_siblings(below[run.number], run.thread))[::-1]
        return ordered


def _progress(record: RunRecord) -> object:
    """A value that changes whenever a run gains a text."""
    results = record.turns[-1].tool_results if record.turns else []
    return len(record.turns), [result.text for result in results], record.error


class _Watcher(BlockHandler):
    """Lists the runs of one `watching` block in its `log`."""

    def __init__(self) -> None:
        super().__init__()
        self.log = RunLog(Scrubber())

    def begin(self, run: ActiveRun) -> None:
        self.log.begin(run)


@contextmanager
def watching() -> Iterator[RunLog]:
    """A log of the runs that this task begins in the block, be they live, replayed or scripted."""
    watcher = _Watcher()
    try:
        with current.watched_by(watcher):
            yield watcher.log
    finally:
        watcher.finish()


def _ordered_siblings(placed: list[tuple[Place, ActiveRun]], thread: object) -> Iterator[ActiveRun]:
    """The runs that follow one on `thread`. What it has waited for cannot have raced what came after."""

    def stretch_of(entry: tuple[Place, ActiveRun]) -> tuple[Place, bool, object]:
        place, run = entry
        wait = run.awaited_in if run.awaited_in and run.awaited_in.thread is thread else None
        return place, run.thread is thread, wait

    placed = sorted(placed, key=lambda entry: entry[0])
    for (_, on_own_thread, _), group in groupby(placed, stretch_of):
        siblings = [run for _, run in group]
        # Tasks start in a fixed order but threads race, so theirs is settled by content, and then by job.
        if not on_own_thread and len({run.thread for run in siblings}) > 1:
            siblings.sort(key=_content)
        yield from siblings


def _content(run: ActiveRun) -> tuple[str, int, str, str, int]:
    record = run.record
    history = len(record.turns[0].request.added) if record.turns else 0
    return run.session_id, history, record.agent, record.prompt, run.job.number if run.job else 0
