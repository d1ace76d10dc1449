"""What hand-written and generated scripts share: answering in the model's place, and guarding tools."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

from agentroute.errors import ErrorModel
from agentroute.intercept import Layer, Proceed
from agentroute.models.base import Reply, Request, ToolSchema
from agentroute.result import Result
from agentroute.run import ModelCall, Run, ToolCall
from agentroute.tools import Toolset

from ..transcript.trace import Trace
from .errors import ErrorScript
from .recordings import naming_tool
from .scope import Fake
from .stand_ins import is_from_toolset, names_in, standing_in, toolset_stand_ins
from .steps import Say, Step, as_step
from .tracing import Excerpt

__tracebackhide__ = True

_WORD = re.compile(r"\s*\S+|\s+")


class Stage(Fake):
    layer = Layer.FAKE

    def __init__(self, stand_ins: Mapping[str, Any] | None, real: Iterable[str]) -> None:
        super().__init__()
        self.requests: list[Request] = []
        """What the model was asked, in order."""
        self._stand_ins = dict(stand_ins or {})
        self._real = names_in(real)
        self._toolset_stand_ins: dict[str, Any] = {}
        self._excerpt = Excerpt()

    @property
    def trace(self) -> Trace:
        """What has happened under this script so far."""
        return self._excerpt.trace

    def stand_in(self, tool: str, stand_in: Any) -> Self:
        """Give a result, or a function to run, in place of `tool`. For a toolset, a list of functions."""
        self._stand_ins[tool] = stand_in
        return self

    def _next_step(self, call: ModelCall) -> Step:
        raise NotImplementedError

    def _end_run(self, run: Run) -> None:
        pass

    def _guard(self, call: ToolCall) -> ToolCall:
        """What to run for a call that has no stand-in, and whose tool was not named in `real`."""
        if call.tool.recorded or is_from_toolset(call):
            raise ErrorScript(
                f"{call.name} {'is recorded=True' if call.tool.recorded else 'belongs to a toolset'}, "
                f'so a script does not run it. Pass stand_ins={{"{call.name}": a result or a function}}, '
                f'or real=["{call.name}"] to run it.'
            )
        return call

    def _rewind(self) -> None:
        super()._rewind()
        self.requests, self._excerpt = [], Excerpt()

    async def run(self, run: Run, proceed: Proceed[Run, Result[Any]]) -> Result[Any]:
        if [each for each in run.interceptors if isinstance(each, Stage)][-1] is not self:
            return await proceed(run)  # The innermost script plays.
        # With no recorder below, a scripted run can neither read a cassette nor write one.
        run.interceptors[:] = [
            each
            for each in run.interceptors
            if each is self or not (isinstance(each, Stage) or each.layer is Layer.RECORD)
        ]
        try:
            return await self._excerpt.follow(run, proceed)
        finally:
            self._end_run(run)

    async def model(self, call: ModelCall, proceed: Proceed[ModelCall, Reply]) -> Reply:
        request = call.request
        self.requests.append(request)
        try:
            step = self._next_step(call)
            while not isinstance(step, Say):
                made = step(request)
                step = as_step(await made if inspect.isawaitable(made) else made)
        except ErrorModel:
            raise
        except Exception as error:
            self.problem(error)
            raise
        reply = step.reply(request, call.run.agent.output_type(), call.model.name)
        reply.usage.add(call.wasted)
        if request.on_text:
            for word in _WORD.findall(reply.text):
                request.on_text(word)
        return reply

    async def tool(self, call: ToolCall, proceed: Proceed[ToolCall, str]) -> str:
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
        with naming_tool(call):
            return await proceed(call)

    async def toolset(
        self, toolset: Toolset, proceed: Proceed[Toolset, list[ToolSchema]]
    ) -> list[ToolSchema]:
        tools = toolset_stand_ins(self._stand_ins, toolset.name)
        if tools is None:
            return await self._list_tools(toolset, proceed)
        self._toolset_stand_ins |= {toolset.make_tool(tool.schema).name: tool for tool in tools}
        return [tool.schema for tool in tools]

    async def _list_tools(
        self, toolset: Toolset, proceed: Proceed[Toolset, list[ToolSchema]]
    ) -> list[ToolSchema]:
        return await proceed(toolset)

    async def wait(self, seconds: float, proceed: Proceed[float, None]) -> None:
        """No server is there to wait for."""
