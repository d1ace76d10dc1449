"""The interceptor that builds a trace, in an order that does not depend on latency.

Runs form a tree. A run hangs under the one whose tool started it or, failing that, under the last run
that its task or a parent task finished. Reading the tree depth first keeps each conversation together.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from agentroute.errors import ErrorModel
from agentroute.intercept import Halt, Interceptor, Proceed
from agentroute.models.base import Reply, assistant_message, message_text
from agentroute.result import Result
from agentroute.run import ModelCall, Run, ToolCall

from ..secrets import Scrubber
from .trace import Trace
from .view import Step, TracedRun

__tracebackhide__ = True

_AFTER_THE_RUN = (1 << 30, 0)


is_bystander: ContextVar[bool] = ContextVar("agentroute_bystander", default=False)


@contextmanager
def as_bystander() -> Iterator[None]:
    """For runs that are not under test, such as a judge's. They are recorded, but not traced or swapped."""
    token = is_bystander.set(True)
    try:
        yield
    finally:
        is_bystander.reset(token)


@dataclass(slots=True, weakref_slot=True, eq=False)
class Node:
    """A run's place in the tree."""

    run: TracedRun
    _above: weakref.ref[Node] | None = None
    """Weak, so that a tree is freed without the garbage collector."""
    place: tuple[int, int] = _AFTER_THE_RUN
    """The step and tool call of `above` during which this run began."""
    session: str = ""
    history: int = 0
    thread: threading.Thread = field(default_factory=threading.current_thread)
    below: list[Node] = field(default_factory=list)
    is_bystander: bool = False

    @property
    def above(self) -> Node | None:
        return self._above() if self._above else None


_cursor: ContextVar[tuple[object, Node, tuple[int, int]] | None] = ContextVar("trace_cursor", default=None)


class Tracer(Interceptor):
    def __init__(self, scrubber: Scrubber | None = None) -> None:
        self._scrubber = scrubber
        self._root = Node(TracedRun("", ""))
        self.offered: set[str] = set()
        """The names of the tools that any agent had."""

    @property
    def trace(self) -> Trace:
        return Trace((node.run for node in self.nodes() if not node.is_bystander), self._scrubber)

    @property
    def bystanders(self) -> Trace:
        return Trace((node.run for node in self.nodes() if node.is_bystander), self._scrubber)

    def nodes(self) -> list[Node]:
        """Every run so far, in conversation order."""
        ordered, stack = [], [self._root]
        while stack:
            node = stack.pop()
            ordered.append(node)
            stack += reversed(list(_ordered_below(node))) if len(node.below) > 1 else node.below
        del ordered[0]
        return ordered

    def add(self, run: TracedRun, *, session: str = "") -> Node:
        """Place a run that begins now."""
        cursor = _cursor.get()
        above, place = cursor[1:] if cursor and cursor[0] is self._root else (self._root, _AFTER_THE_RUN)
        node = Node(run, weakref.ref(above), place, session, is_bystander=is_bystander.get())
        above.below.append(node)
        return node

    def continue_after(self, node: Node) -> None:
        """Have the runs that this task starts from now on follow `node`."""
        _cursor.set((self._root, node, _AFTER_THE_RUN))

    async def run(self, run: Run, proceed: Proceed[Run, Result[Any]]) -> Result[Any]:
        traced = TracedRun(
            run.agent.name, message_text(run.prompt), run.parent.agent.name if run.parent else None
        )
        node = run.state[self] = self.add(traced, session=str(run.context.session_id or ""))
        _cursor.set((self._root, node, (0, 0)))
        try:
            return await proceed(run)
        except BaseException as error:
            traced.error = type(error).__name__ + ("" if isinstance(error, Halt) else f": {error}")
            if traced.steps:
                traced.steps[-1].take_answers(run.context.messages if traced.steps[-1].tool_calls else [])
            raise
        finally:
            self.continue_after(node)

    async def model(self, call: ModelCall, proceed: Proceed[ModelCall, Reply]) -> Reply:
        node: Node = call.run.state[self]
        steps = node.run.steps
        if steps:
            steps[-1].take_answers(call.request.messages)
        else:
            node.history = len(call.request.messages)
            self.offered.update([tool["name"] for tool in call.request.tools])
        try:
            reply = await proceed(call)
        except ErrorModel as error:
            if not error.is_outage:
                steps.append(Step.of(failed_reply(error), str(error)))
            raise
        steps.append(Step.of(reply))
        return reply

    async def tool(self, call: ToolCall, proceed: Proceed[ToolCall, str]) -> str:
        node: Node = call.run.state[self]
        calls = node.run.steps[-1].tool_calls
        if not calls:  # A tool of the user's own that is named like the output tool.
            return await proceed(call)
        traced = calls[call.position]
        traced.ran = True
        outer = _cursor.get()
        _cursor.set((self._root, node, (len(node.run.steps), call.position)))
        try:
            traced.result = await proceed(call)
            return traced.result
        finally:
            _cursor.set(outer)


def failed_reply(error: ErrorModel) -> Reply:
    """What stands for the reply in a turn that ended in `error`."""
    return Reply(assistant_message(None), error.usage.copy())


def _ordered_below(node: Node) -> Iterator[Node]:
    by_place = sorted(node.below, key=lambda child: child.place)
    for (_, on_own_thread), group in groupby(
        by_place, lambda child: (child.place, child.thread is node.thread)
    ):
        siblings = list(group)
        # Tasks start in a fixed order but threads race, so theirs is settled by content.
        if not on_own_thread and len({child.thread for child in siblings}) > 1:
            siblings.sort(key=lambda child: (child.session, child.history, child.run.agent, child.run.prompt))
        yield from siblings
