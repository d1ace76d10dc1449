"""The agent loop: ask the model, run the tools that it calls, and repeat until it answers."""

from __future__ import annotations

from typing import Any

from .answers import AnswerCheck
from .errors import ErrorMaxTurns
from .events import EventRestart
from .models.base import Reply, Request, ToolSchema, assistant_message
from .models.retries import ask
from .models.settings import split_settings
from .run import ModelCall, Run
from .tool_calls import CallProgress, ToolTurn
from .tools import Tool, Toolset
from .tools.agents import HandoffTool
from .usage import Usage
from .workers import call_any

__tracebackhide__ = True


class AgentLoop:
    """The turns of one run. It serves `run`, `arun`, `stream` and their resuming forms alike.

    The loop ends in one of three ways: with an answer in `answer.output`, with a handoff in
    `run.handed_to`, or with `is_paused` set and calls that wait in `open_turn`.
    """

    def __init__(self, run: Run, tools: dict[str, Tool[..., Any]], instructions: str) -> None:
        agent = run.agent
        self.run = run
        self.tools = tools
        self.answer = AnswerCheck(run, has_tools=bool(tools))
        self.open_turn: ToolTurn | None = None
        """The tool calls of the last reply, until their results are in the conversation."""
        self.has_run_tools = False
        """Whether any tool has been started, and so may have had an effect."""
        self.is_paused = False
        self._instructions = instructions
        self._offered = [*(tool.schema for tool in tools.values()), *self.answer.tools]
        self._settings, self._retry_policy = split_settings(
            agent.settings, parallel_tools=agent.parallel_tools or not tools
        )
        self._partial_output = None
        if run.emit and (output_type := agent.output_type()):
            from .partial_output import PartialOutput

            self._partial_output = PartialOutput(run.emit, is_wrapped=output_type.is_wrapped)
            run.emit = self._partial_output.emit

    @classmethod
    async def prepare(cls, run: Run) -> AgentLoop:
        """A loop for `run`, with its toolsets listed and its instructions worked out."""
        tools = await _gather_tools(run)
        instructions = run.agent.instructions
        if callable(instructions):
            instructions = await call_any(instructions, run.context)
        return cls(run, tools, str(instructions or ""))

    async def take_turns(self) -> None:
        """Go on until the agent answers, hands off or pauses."""
        run, context = self.run, self.run.context
        while not (run.handed_to or self.is_paused):
            if context.step >= run.first_agent.max_turns:
                raise ErrorMaxTurns(context.step, run.first_agent.max_turns)
            context.step += 1
            reply = await self._ask_model()
            context.messages.append(reply.message)
            if reply.tool_calls and not run.answer_call(reply):
                self._take_back_output("The model called tools and has not answered yet.")
                self.open_turn = ToolTurn(run, self.tools, [CallProgress(call) for call in reply.tool_calls])
                await self._answer_calls(self.open_turn)
            elif hint := await self.answer.review(reply):
                self._take_back_output(hint, with_text=bool(reply.answer))
            else:
                return

    async def finish_paused_turn(self, calls: list[CallProgress]) -> None:
        """Answer the calls that were open when the run paused. No model is asked."""
        run = self.run
        self.open_turn = ToolTurn(run, self.tools, calls)
        still_open = [progress.requested for progress in self.open_turn.unanswered]

        async def open_calls(_: ModelCall) -> Reply:
            return Reply(assistant_message(None, still_open), Usage())

        call = ModelCall(run, run.models[0], self._request(), Usage(), self._retry_policy.timeout)
        await run.through("resume", open_calls)(call)
        await self._answer_calls(self.open_turn)

    def _request(self) -> Request:
        return Request(
            self._instructions,
            list(self.run.context.messages),
            self._offered,
            self.answer.response_format,
            self._settings,
        )

    async def _ask_model(self) -> Reply:
        request, partial_output = self._request(), self._partial_output
        if not partial_output:
            return await ask(self.run, request, self._retry_policy)
        partial_output.start_reply()
        request.on_arguments = partial_output.add_arguments
        reply = await ask(self.run, request, self._retry_policy)
        partial_output.end_reply(reply)
        return reply

    async def _answer_calls(self, turn: ToolTurn) -> None:
        try:
            await turn.answer()
        finally:
            if any(progress.started and not progress.hands_off for progress in turn.calls):
                self.has_run_tools = True
        if turn.unanswered:
            self.is_paused = True
            return
        self.run.context.messages += turn.messages()
        self.open_turn = None
        for progress in turn.calls:
            if progress.hands_off and isinstance(handoff := self.tools[progress.name], HandoffTool):
                self.run.handed_to = handoff.agent

    def _take_back_output(self, reason: str, *, with_text: bool = False) -> None:
        """Tell a stream's reader that what it has seen of this reply is not the answer after all."""
        has_shown_output = self._partial_output is not None and self._partial_output.has_shown
        if self.run.emit and (with_text or has_shown_output):
            self.run.emit(EventRestart(reason))


async def _gather_tools(run: Run) -> dict[str, Tool[..., Any]]:
    tools: dict[str, Tool[..., Any]] = {}
    for entry in run.agent.tool_entries():
        if isinstance(entry, Tool):
            found = [entry]
        else:
            listed = await run.through("toolset", _list_tools)(entry)
            found = [entry.make_tool(schema) for schema in entry.select(listed)]
        for tool in found:
            run.agent.check_tool_name(tool.name, tools)
            tools[tool.name] = tool
    return tools


async def _list_tools(toolset: Toolset) -> list[ToolSchema]:
    return await toolset.list_tools()
