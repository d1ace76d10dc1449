"""`Script`: a model that answers as the test says."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Self

from agentroute.agent import Agent
from agentroute.models.base import message_text

from ..calls.chain import Call
from ..calls.runs import ActiveRun
from ..text import count, one_line
from .errors import ErrorScript
from .script_base import ScriptBase
from .stand_ins import names_in, toolset_stand_ins
from .steps import OneRun, Say, ScriptStep, as_step

__tracebackhide__ = True

ByAgent = Mapping[str, Any] | Mapping[Agent[Any], Any]
_Queue = deque[ScriptStep | OneRun]
_ANY_AGENT = None


class Script(ScriptBase):
    """Answers every model call inside its `with` block. A step that is missing or left over is an error.

    It answers our own agents and other SDKs alike. The `script` fixture is one that lasts for its test.

    Example:
        with Script(call("order_total", order_id=101), "It cost $40.") as script:
            support.run("What did order 101 cost?")

    Args:
        steps: For any agent that is not named in `agents`.
        agents: A step or a list of steps for each agent, by name.
        stand_ins: By tool name, a result or a function to run in its place.
        real: The `recorded=True` and toolset tools that may really run.
    """

    def __init__(
        self,
        *steps: Any,
        agents: ByAgent | None = None,
        stand_ins: Mapping[str, Any] | None = None,
        real: Iterable[str] = (),
    ) -> None:
        super().__init__(stand_ins, real)
        self._lock = threading.Lock()
        """Guards the steps, which runs take on any thread."""
        self._written: dict[str | None, _Queue] = {}
        """The steps by agent, as each `with` block starts out."""
        self._queues: dict[str | None, _Queue] = {}
        """Those that no run has taken yet."""
        self._taken: dict[ActiveRun, deque[ScriptStep]] = {}
        """Those that each run has taken and not played yet."""
        self._agents_seen: dict[str, None] = {}
        self._tools_seen: set[str] = set()
        self(*steps, agents=agents)

    def __call__(
        self,
        *steps: Any,
        agents: ByAgent | None = None,
        stand_ins: Mapping[str, Any] | None = None,
        real: Iterable[str] = (),
    ) -> Self:
        """Add to the script."""
        self._stand_ins |= stand_ins or {}
        self._real += names_in(real)
        self._add(_ANY_AGENT, steps)
        for agent, given in (agents or {}).items():
            name = agent if isinstance(agent, str) else agent.name
            self._add(name, given if isinstance(given, list | tuple) else [given])
        return self

    def _add(self, name: str | None, given: Iterable[Any]) -> None:
        steps = [step if isinstance(step, OneRun) else as_step(step) for step in given]
        with self._lock:
            # What a block adds, it adds again when it runs again.
            for queues in [self._queues] if self._is_open else [self._queues, self._written]:
                queues.setdefault(name, deque()).extend(steps)

    def _rewind(self) -> None:
        super()._rewind()
        self._queues = {name: steps.copy() for name, steps in self._written.items()}
        self._taken, self._agents_seen, self._tools_seen = {}, {}, set()

    def _queue(self, run: ActiveRun) -> _Queue:
        return self._queues.get(run.record.agent, self._queues[_ANY_AGENT])

    def _next_step(self, call: Call) -> ScriptStep:
        run = call.run
        with self._lock:
            self._agents_seen[run.record.agent] = None
            self._tools_seen.update(tool["name"] for tool in call.config.tools)
            queue = self._queue(run)
            # A sub-agent with no steps of its own reads on in its caller's, in the order of the calls.
            callers = (above for above in run.lineage() if above in self._taken)
            holder = next((above for above in callers if self._queue(above) is queue), run)
            taken = self._taken.setdefault(holder, deque())
            if not taken:
                taken.extend(_take_steps(queue))
            if not taken:
                raise self._missing(call)
            return taken.popleft()

    def end(self, run: ActiveRun) -> None:
        with self._lock:
            self._queue(run).extendleft(reversed(self._taken.pop(run, ())))

    def _missing(self, call: Call) -> ErrorScript:
        name, last = call.run.record.agent, call.messages[-1]
        lines = [
            f"The script has no step left for {name}, turn {call.step}.",
            f"  The last {last['role']} message: {self._shown(message_text(last))}",
        ]
        named = [agent for agent in self._queues if agent is not _ANY_AGENT]
        if named and name not in named:
            lines.append(f"  It has steps for: {', '.join(map(str, named))}.")
        return ErrorScript("\n".join(lines))

    def _unused(self) -> Exception | None:
        left: list[tuple[str | None, Sequence[ScriptStep | OneRun]]] = [*self._queues.items()]
        left += [(run.record.agent, taken) for run, taken in self._taken.items()]
        for name, steps in left:
            if steps:
                first = getattr(steps[0], "__name__", None) or repr(steps[0])
                total = sum(len(step.steps) if isinstance(step, OneRun) else 1 for step in steps)
                return ErrorScript(
                    f"The script has {count(total, 'step')} left over{f' for {name}' if name else ''}, "
                    f"beginning with {self._shown(first)}\n"
                    f"  The agents that ran: {', '.join(self._agents_seen) or 'none'}."
                )
        for name in sorted(self._stand_ins.keys() - self._tools_seen):
            # A stand-in for an agent that did not run is no mistake, but a near miss is.
            meant = get_close_matches(name, self._tools_seen - self._stand_ins.keys(), 1, 0.85)
            if meant and toolset_stand_ins(self._stand_ins, name) is None:
                return ErrorScript(f"No tool is named {name!r}, as a stand-in is. Is it {meant[0]!r}?")
        return None

    def _shown(self, text: str) -> str:
        return one_line(self.trace.scrub(text), 200)


def _take_steps(queue: _Queue) -> list[ScriptStep]:
    """The steps up to the next answer. A run takes them together, so concurrent runs do not mix."""
    steps: list[ScriptStep] = []
    while queue:
        step = queue.popleft()
        if isinstance(step, OneRun):
            return [*steps, *step.steps]
        steps.append(step)
        if not isinstance(step, Say) or step.is_answer:
            break
    return steps
