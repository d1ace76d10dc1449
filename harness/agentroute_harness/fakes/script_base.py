"""What hand-written and generated scripts share: answering in the model's place, and guarding tools."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

from agentroute import intercept
from agentroute.errors import ErrorModel
from agentroute.intercept import Layer, RecordedCall
from agentroute.models.base import Request, ToolSchema
from agentroute.run import ToolCall
from agentroute.tools import Toolset

from ..calls import current
from ..calls.chain import Await, Call, Flow, Proceed, ProceedFunction, Response
from ..calls.log import RunLog
from ..calls.runs import ActiveRun
from ..secrets import Scrubber
from ..transcript.trace import Trace
from .block import Fake
from .errors import ErrorScript
from .stand_ins import function_standing_in, is_from_toolset, names_in, standing_in, toolset_stand_ins
from .steps import Say, ScriptStep, as_step

__tracebackhide__ = True

_WORD = re.compile(r"\s*\S+|\s+")


class ScriptBase(Fake):
    """Answers every model call with the step that its subclass picks, so that nothing below it is reached.

    It keeps the requests and the trace of its own runs, and swaps tools for their stand-ins.
    """

    layer = Layer.FAKE
    _blocks = current.scripts

    def __init__(self, stand_ins: Mapping[str, Any] | None, real: Iterable[str]) -> None:
        super().__init__()
        self.requests: list[Request] = []
        """What the model was asked, in order."""
        self._stand_ins = dict(stand_ins or {})
        self._real = names_in(real)
        self._toolset_stand_ins: dict[str, Any] = {}
        self._log = RunLog(Scrubber())

    @property
    def trace(self) -> Trace:
        """What has happened under this script so far."""
        return self._log.trace()

    def stand_in(self, tool: str, stand_in: Any) -> Self:
        """Give a result, or a function to run, in place of `tool`. For a toolset, a list of functions."""
        self._stand_ins[tool] = stand_in
        return self

    def begin(self, run: ActiveRun) -> None:
        self._log.begin(run)

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        request = call.request()
        self.requests.append(request)
        try:
            step = self._next_step(call)
            while not isinstance(step, Say):
                made = step(request)
                step = as_step((yield Await(made)) if inspect.isawaitable(made) else made)
        except ErrorModel as error:
            return Response.failed(error)
        except Exception as error:
            self.problem(error)
            raise
        reply = step.reply(request, call.output_type(), call.model)
        reply.usage.add(call.wasted)
        return Response(reply, chunks=[len(word) for word in _WORD.findall(reply.text)])

    async def tool(self, call: ToolCall, proceed: intercept.Proceed[ToolCall, str]) -> str:
        stand_ins = self._stand_ins
        if call.name not in stand_ins and call.name in self._toolset_stand_ins and is_from_toolset(call):
            stand_ins = self._toolset_stand_ins
        try:
            if call.name in stand_ins:
                call = standing_in(call, stand_ins[call.name])
            elif call.name not in self._real:
                call = self._guard(call)
        except ErrorScript as error:
            raise self.problem(error) from None
        return await proceed(call)

    def function(self, call: RecordedCall, proceed: ProceedFunction) -> Flow[Any]:
        name = call.name.rpartition(".")[2]  # A method goes by its own name, as its tool would.
        if name in self._stand_ins:
            return function_standing_in(call, self._stand_ins[name])
        if name in self._real:
            return proceed(call)
        return function_standing_in(call, self._default_stand_in(name))

    async def toolset(
        self, toolset: Toolset, proceed: intercept.Proceed[Toolset, list[ToolSchema]]
    ) -> list[ToolSchema]:
        tools = toolset_stand_ins(self._stand_ins, toolset.name)
        if tools is None:
            return await self._list_tools(toolset, proceed)
        self._toolset_stand_ins |= {toolset.make_tool(tool.schema).name: tool for tool in tools}
        return [tool.schema for tool in tools]

    async def wait(self, seconds: float, proceed: intercept.Proceed[float, None]) -> None:
        """Skip the pause before a retry, since no server is there to wait for."""

    def _next_step(self, call: Call) -> ScriptStep:
        raise NotImplementedError

    def _default_stand_in(self, function: str) -> Any:
        """The result for a `recorded` function that has no stand-in, and was not named in `real`."""
        raise self.problem(_not_run(function, "is recorded"))

    def _guard(self, call: ToolCall) -> ToolCall:
        """What to run for a call that has no stand-in, and whose tool was not named in `real`."""
        if call.tool.recorded or is_from_toolset(call):
            raise _not_run(call.name, "is recorded=True" if call.tool.recorded else "belongs to a toolset")
        return call

    async def _list_tools(
        self, toolset: Toolset, proceed: intercept.Proceed[Toolset, list[ToolSchema]]
    ) -> list[ToolSchema]:
        return await proceed(toolset)

    def _rewind(self) -> None:
        super()._rewind()
        self.requests, self._log = [], RunLog(Scrubber())


def _not_run(name: str, reason: str) -> ErrorScript:
    return ErrorScript(
        f'{name} {reason}, so a script does not run it. Pass stand_ins={{"{name}": a result or a function}}, '
        f'or real=["{name}"] to run it.'
    )
