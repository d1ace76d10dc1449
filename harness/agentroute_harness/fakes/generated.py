"""The script of one Hypothesis example, which prints what it played as a `Script` to paste."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import TracebackType
from typing import Any, Self

from hypothesis import currently_in_test_context, event, note
from hypothesis.vendor.pretty import pretty

from agentroute.intercept import Proceed
from agentroute.models.base import ToolSchema
from agentroute.run import ToolCall
from agentroute.tools import Tool, Toolset

from ..calls import current
from ..calls.chain import Call
from ..calls.runs import ActiveRun
from ..secrets import Scrubber
from .block import refuse_http
from .conversations import PLAIN_ANSWER
from .errors import ErrorScript
from .script_base import ScriptBase
from .stand_ins import is_from_toolset, standing_in
from .steps import OneRun, Say, say

__tracebackhide__ = True

PLACEHOLDER_RESULT = "Done."


class GeneratedScript(ScriptBase):
    """The script that `scripts(...)` draws for one example. It lasts for that example's `with` block.

    Each run of an agent plays the next of that agent's conversations, starting over after the last. The lock
    guards which run has which, since runs may begin on any thread.
    """

    def __init__(
        self,
        conversations: Mapping[str, list[list[Say]]],
        listings: Mapping[str, list[ToolSchema]],
        stand_ins: Mapping[str, Any],
        real: Iterable[str],
    ) -> None:
        super().__init__(stand_ins, real)
        self._conversations = conversations
        self._listings = listings
        self._given = stand_ins
        self._lock = threading.Lock()
        self._started: Counter[str] = Counter()
        self._played: defaultdict[str, list[list[Say]]] = defaultdict(list)
        self._runs: dict[ActiveRun, tuple[list[Say], list[Say]]] = {}
        """The steps that were generated for each run, and those that it has played."""
        self._skipped: dict[str, str] = {}

    def __enter__(self) -> Self:
        self.stop_awaiting()
        return super().__enter__()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if currently_in_test_context():
            for name in self._skipped:
                event(f"{name} was not run, and has no stand-in")
            note(_Paste(self))
        super().__exit__(kind, error, traceback)

    def stop_awaiting(self) -> None:
        """Note that the test has entered this script, or has ended. Until then a model call is refused."""
        if self in current.awaited_scripts:
            current.awaited_scripts.remove(self)

    def source(self) -> str:
        """The code of a `Script` that does what this one has done so far."""
        lines: list[str] = []
        if len(self._played) == 1:
            lines += [f"{step!r}," for runs in self._played.values() for step in _steps(runs)]
        elif self._played:
            lines.append("agents={")
            for agent, runs in self._played.items():
                lines += [f"    {agent!r}: [", *(f"        {step!r}," for step in _steps(runs)), "    ],"]
            lines.append("},")
        if stand_ins := {**self._given, **self._skipped}:
            pairs = (f"{name!r}: {_source_of(stand_in)}" for name, stand_in in stand_ins.items())
            lines.append(f"stand_ins={{{', '.join(pairs)}}},")
        if self._real:
            lines.append(f"real={self._real!r},")
        return "\n".join(["Script(", *(f"    {line}" for line in lines), ")"])

    def __repr__(self) -> str:
        return "<generated script>"

    def _rewind(self) -> None:
        super()._rewind()
        for record in (self._started, self._played, self._runs, self._skipped):
            record.clear()

    def _next_step(self, call: Call) -> Say:
        run = call.run
        with self._lock:
            if run not in self._runs:
                with suppress(current.NoActiveBlock):
                    refuse_http(current.cassette(may_open=False))
                if paused := self._paused_before(run):
                    self._runs[run] = self._runs.pop(paused)
                else:
                    self._runs[run] = self._conversation(call), []
                    self._played[run.record.agent].append(self._runs[run][1])
        steps, played = self._runs[run]
        # An answer that a validator turns down is given again, until the agent gives up.
        step = steps[min(len(played), len(steps) - 1)]
        if call.is_last_turn():  # Agents that hand off share one limit on turns.
            step = steps[-1]
        played.append(step)
        return step

    def _paused_before(self, run: ActiveRun) -> ActiveRun | None:
        """The run that `run` resumes, whose conversation it goes on with."""
        turns = run.record.turns
        if not (turns and turns[0].resumed):
            return None
        open_call = turns[0].reply.tool_calls[0]
        for earlier in reversed(self._runs):
            asked = [call for turn in earlier.record.turns[-1:] for call in turn.reply.tool_calls]
            if earlier.record.agent == run.record.agent and open_call in asked:
                return earlier
        return None

    def _conversation(self, call: Call) -> list[Say]:
        name = call.run.record.agent
        if name not in self._conversations:
            if not call.is_from_agent:
                raise ErrorScript(
                    f"Nothing was generated for {name}: scripts(...) knows only the tools of agentroute's "
                    "agents. Write a Script for another SDK."
                )
            if call.config.tools or call.output_type():
                raise ErrorScript(f"Nothing was generated for the agent {name}. Pass it to scripts(...) too.")
            return [say(PLAIN_ANSWER)]
        conversations = self._conversations[name]
        steps = conversations[self._started[name] % len(conversations)]
        self._started[name] += 1
        is_recursive = sum(above.record.agent == name for above in call.run.lineage()) > 1
        return steps[-1:] if is_recursive else steps

    def _default_stand_in(self, function: str) -> Any:
        self._skipped[function] = PLACEHOLDER_RESULT
        return PLACEHOLDER_RESULT

    def _guard(self, call: ToolCall) -> ToolCall:
        if call.tool.recorded or call.tool.needs_approval or is_from_toolset(call):
            self._skipped[call.name] = PLACEHOLDER_RESULT
            return standing_in(call, PLACEHOLDER_RESULT)
        return call

    async def _list_tools(
        self, toolset: Toolset, proceed: Proceed[Toolset, list[ToolSchema]]
    ) -> list[ToolSchema]:
        return self._listings[toolset.name] if toolset.name in self._listings else await proceed(toolset)


class _Paste:
    """Hypothesis turns a note into text only for the example that it reports."""

    def __init__(self, script: GeneratedScript) -> None:
        self._script = script

    def __repr__(self) -> str:
        scrubber = Scrubber()
        # A made-up password is no secret, and the script needs it to fail in the same way.
        source = scrubber.text(self._script.source(), from_model=True)
        return f"To repeat this without Hypothesis, use:\nscript = {source}"


def _steps(runs: list[list[Say]]) -> list[Say | OneRun]:
    """The steps of some runs as one list. A run that answered twice, or never, needs `one_run` around it."""
    steps: list[Say | OneRun] = []
    for played in runs:
        answers_at = [at for at, step in enumerate(played, 1) if step.is_answer]
        answers_only_last = answers_at == [len(played)]
        steps += played if answers_only_last or len(runs) == 1 else [OneRun(tuple(played))]
    return steps


def _source_of(stand_in: Any) -> str:
    if isinstance(stand_in, list | tuple) and any(map(callable, stand_in)):
        return f"[{', '.join(map(_source_of, stand_in))}]"
    function = stand_in.function if isinstance(stand_in, Tool) else stand_in
    name = getattr(function, "__name__", "") if callable(function) else ""
    return name if name.isidentifier() else pretty(function)
