"""Keeping what a `recorded` function changes, where it is certain that the change is the function's own."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentroute.intercept import RecordedCall

from ..transcript.model import FunctionRecord
from .changes.finding import ChangeFinder
from .cursor import RunCursor
from .errors import ErrorCassette
from .session import CassetteSession
from .tools import ToolScope, current_tool

__tracebackhide__ = True


class FunctionChanges:
    """Finds the changes of live calls. A `FunctionRecorder` makes one, and the session's lock guards it.

    Another framework's tools cannot be made to take turns, as an `Agent`'s are. So nothing is stored for a
    call that ran beside other code, whose changes a replay would then make twice.
    """

    def __init__(self, session: CassetteSession) -> None:
        self._session = session
        self._finder = ChangeFinder()
        self._is_overlapped: dict[FunctionRecord, bool] = {}
        """For each call that is running, whether another has run beside it."""

    @contextmanager
    def finding(
        self, call: RecordedCall, watched: dict[str, Any], record: FunctionRecord, nested: list[RunCursor]
    ) -> Iterator[None]:
        """Surround a live call, however it ends. `nested` collects the runs that it makes."""
        session = self._session
        with session.lock:
            self._is_overlapped = dict.fromkeys([*self._is_overlapped, record], bool(self._is_overlapped))
        turns = session.used.latest_turns()
        self._finder.begin(watched)
        try:
            yield
        finally:
            with session.lock:
                is_overlapped = self._is_overlapped.pop(record)
            tools = session.used.tools_called_from(turns, leaving_out=nested)
            found = self._finder.end(watched)
            if _is_sole_writer(call, current_tool(session), tools, is_overlapped=is_overlapped):
                try:
                    record.changes = found.stored(call.name)
                except ErrorCassette as error:
                    raise session.problem(error) from None


def _is_sole_writer(
    call: RecordedCall, tool: ToolScope | None, tools: list[str], *, is_overlapped: bool
) -> bool:
    """Whether nothing is known to have run during a call that a replay will run again."""
    is_the_tool = tool is None or inspect.unwrap(tool.call.tool.function) is inspect.unwrap(call.function)
    if is_the_tool and set(tools) == {call.name.rpartition(".")[2]}:
        return True
    waiting_for_it = len(list(tool.cursor.run.lineage())) if tool else 1
    return not is_overlapped and len(tools) <= waiting_for_it
