"""What one use of a cassette has played or paid for, and the transcript that comes of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from agentroute.models.base import ToolSchema
from agentroute.usage import Usage

from ..calls.log import RunLog
from ..calls.runs import ActiveRun
from ..transcript.model import Exchange, FunctionRecord, RunRecord, Transcript, usage_of
from .cursor import RunCursor


class HttpLog(Protocol):
    """The plain HTTP of one tool call, or that made outside any tool."""

    def finish(self) -> list[Exchange]:
        """Every exchange that was used. A response that is still open is taken as far as it was read."""


class UsedParts:
    """Collects the runs, exchanges, function calls and toolsets that a session's code has asked for.

    The session makes one, and its handlers add to it from any thread. Each addition is one operation on a
    list, set or dict, and readers work on copies, so it has no lock.
    """

    def __init__(self, log: RunLog) -> None:
        self.http: HttpLog | None = None
        """The HTTP made outside any tool, from the first request on."""
        self._log = log
        self._cursors: dict[ActiveRun, RunCursor] = {}
        self._nested: set[RunCursor] = set()
        self._toolsets: dict[str, list[ToolSchema]] = {}
        self._functions: list[FunctionRecord] = []
        self._unplayed_in_tools: list[Exchange] = []
        self._is_changed = False

    def add_cursor(self, cursor: RunCursor) -> None:
        self._cursors[cursor.run] = cursor

    def add_toolset(self, name: str, tools: list[ToolSchema]) -> None:
        self._toolsets[name] = tools

    def add_function(self, call: FunctionRecord) -> None:
        """Give a call its place. A live one is saved only if it has ended by then."""
        self._functions.append(call)

    def note_tools_http(self, stored: list[Exchange], used: list[Exchange]) -> None:
        """Note which of a tool call's stored requests it has not made this time."""
        self._unplayed_in_tools += _unplayed_writes(stored, used)

    def has_only_functions(self) -> bool:
        return bool(self._functions) and not (self._cursors or self._toolsets or self.http)

    def forget_functions(self) -> None:
        self._functions = []

    def note_change(self) -> None:
        """Note that something was new, so that the file has to be written."""
        self._is_changed = True

    def nest(self, cursors: Iterable[RunCursor]) -> list[RunRecord]:
        """Hand over the runs that a recorded tool or function made, to be stored inside its outcome."""
        nested = set(cursors)
        self._nested.update(nested)
        return [each.finished() for each in self._sound_cursors() if each in nested] if nested else []

    def cursor(self, run: ActiveRun) -> RunCursor | None:
        """The place of a run that has made a call through the cassette."""
        return self._cursors.get(run)

    def cursors(self) -> list[RunCursor]:
        return list(self._cursors.values())

    def replayed_calls(self) -> int:
        return sum(cursor.replayed_calls for cursor in self.cursors())

    def is_threaded(self) -> bool:
        """Whether the agents under test were started from more than one thread."""
        runs = [each.run for each in self.cursors() if each.run.parent is None and each.kept.role == "agent"]
        return len({run.thread for run in runs}) > 1

    def unplayed(self, stored: Transcript | None) -> Usage:
        """The tally of the model calls in `stored` that nothing has asked for."""
        if stored is None:
            return Usage()
        played = {cursor.source: cursor.played for cursor in self.cursors()}
        called = set(self._functions)
        in_functions = [run for call in stored.functions if call not in called for run in call.runs]
        unfinished = [run for run in [*stored.runs, *in_functions] if played.get(run) != len(run.turns)]
        return usage_of(RunRecord(run.agent, run.turns[played.get(run, 0) :]) for run in unfinished)

    def unplayed_calls(self, stored: Transcript | None, http: list[Exchange]) -> int:
        """How many model calls, requests and calls of functions in `stored` nothing has asked for."""
        if stored is None:
            return 0
        requests = _unplayed_writes(stored.http, http) + self._unplayed_in_tools
        functions = set(stored.functions).difference(self._functions)
        return self.unplayed(stored).model_calls + len(requests) + len(functions)

    def model_outage(self) -> str | None:
        """The failure of a provider that ended a run. With that run left out, the replay would miss."""
        outages = (cursor.outage for cursor in self.cursors())
        return next((str(outage) or type(outage).__name__ for outage in outages if outage), None)

    def differs_from(self, old: Transcript, http: list[Exchange], *, keeps_unplayed: bool) -> bool:
        """Whether saving would change the file that holds `old`."""
        in_file = set(old.runs)
        if self._is_changed or any(each.source and each.source not in in_file for each in self.cursors()):
            return True
        used, known = [*http, *self._functions], [*old.http, *old.functions]
        if set(map(id, used)) - set(map(id, known)):
            return True
        return not keeps_unplayed and (self.unplayed(old) != Usage() or len(used) != len(known))

    def transcript(self, http: list[Exchange], *, keeps_unplayed: bool) -> tuple[Transcript, set[RunRecord]]:
        """All that was used, and the recorded runs that it holds in full and so replaces."""
        cursors = [cursor for cursor in self._sound_cursors() if cursor not in self._nested]
        if keeps_unplayed:  # A run that only played a part of its recording adds nothing to it.
            cursors = [cursor for cursor in cursors if cursor.used_up or not cursor.is_replaying]
        used = Transcript([cursor.finished() for cursor in cursors], http, self._toolsets)
        used.functions = [call for call in self._functions if call.recorded_at]
        return used, {cursor.used_up for cursor in cursors if cursor.used_up}

    def _sound_cursors(self) -> list[RunCursor]:
        """The cursors of the runs that have something to save, in conversation order."""
        cursors = map(self._cursors.get, self._log.in_order())
        return [cursor for cursor in cursors if cursor and cursor.kept.turns and not cursor.outage]


def _unplayed_writes(stored: list[Exchange], used: list[Exchange]) -> list[Exchange]:
    """A read is left out: it has no effect to miss, and a cache often makes it once for a whole process."""
    made = set(map(id, used))
    return [
        each for each in stored if id(each) not in made and each["method"] not in ("GET", "HEAD", "OPTIONS")
    ]
