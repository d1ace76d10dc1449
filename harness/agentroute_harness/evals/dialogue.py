"""Talking to a suite's target, be it one of our agents or a function on any framework."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from agentroute.agent import Agent
from agentroute.introspection import signature_of
from agentroute.memory.store import Memory
from agentroute.models.base import Message
from agentroute.prompt import Prompt, user_message
from agentroute.result import Result
from agentroute.workers import call_any

from ..transcript.model import RunRecord
from ..transcript.trace import Trace
from .cases import Case, is_chat
from .chat import is_list_of_turns, opening_messages, reply_messages, retold, tool_messages
from .outcome import Outcome
from .replies import read_to_the_end, reply_in
from .values import as_text

__tracebackhide__ = True

Target = Agent[Any] | Callable[..., Any]


class Dialogue:
    """One conversation with a target, written down as it goes, so that it can be graded even after a crash.

    An attempt at a case, or `SimulatedUser.run`, makes one and uses it from one task. `trace` gives the runs
    so far, in which it finds the tool calls of each turn.
    """

    def __init__(self, target: Target, deps: Any, trace: Callable[[], Trace]) -> None:
        self.goal: str | None = None
        """What the simulated user wants, if there is one."""
        self.out_of_turns = False
        self._target = target
        self._deps = deps
        self._trace = trace
        self._trace_at_reply: Trace | None = None
        """Saves making it again for the outcome. It is None while a turn is open."""
        self._messages: list[Message] = []
        self._replies: list[Any] = []
        self._returned: Any = None
        """What a function target returned for a whole input, of which the reply may be only a part."""
        self._runs_seen: set[RunRecord] = set()
        """The runs that are in `_messages` already."""
        self._history: list[Message] = []
        """What a function target is given as the messages so far."""

    async def play(self, given: Any) -> None:
        """Give the target a case's input, whole."""
        if not isinstance(self._target, Agent):
            await self._play_function(self._target, given)
        elif is_list_of_turns(given):
            for turn in given:
                await self.say(turn)
        else:
            self._messages += opening_messages(given)
            if is_chat(given):
                result = await self._target.arun(messages=given, deps=self._deps)
            else:
                prompt = given if isinstance(given, str | list) else as_text(given)
                result = await self._target.arun(prompt, deps=self._deps)
            self._note_reply(result.output)

    async def say(self, prompt: Prompt) -> str:
        """Take one turn as the user, and return the text of the reply."""
        self._messages.append(user_message(prompt))
        self._trace_at_reply = None
        if isinstance(self._target, Agent):
            if self._target.memory is None:
                self._target = copy.copy(self._target)
                self._target.memory = Memory()
            output = (await self._target.arun(prompt, deps=self._deps)).output
        else:
            output = await self._ask_function(self._target, prompt)
        self._note_reply(output)
        return as_text(output)

    def outcome(self, case: Case | None = None) -> Outcome:
        """What the conversation has come to. Before any reply, its output is empty."""
        trace = self._trace_at_reply or self._trace()
        *earlier_replies, reply = self._replies or [""]
        return Outcome(
            reply if self._returned is None else self._returned,
            trace,
            case,
            reply=reply,
            deps=self._deps,
            messages=[*self._messages, *tool_messages(self._new_runs(trace))],
            earlier_replies=earlier_replies,
            goal=self.goal,
            out_of_turns=self.out_of_turns,
        )

    async def _play_function(self, function: Callable[..., Any], given: Any) -> None:
        # The function may edit its input, as by appending to a list of messages.
        as_given = copy.deepcopy(given)
        returned = await self._call(function, given)
        self._returned = returned.output if isinstance(returned, Result) else returned
        reply = reply_in(returned)
        self._trace_at_reply = self._trace()
        records = self._trace_at_reply.records
        self._messages, earlier_replies = retold(records, as_given, reply)
        self._replies = [*earlier_replies, reply]
        self._runs_seen.update(records)

    async def _ask_function(self, function: Callable[..., Any], prompt: Prompt) -> Any:
        self._history.append(user_message(prompt))
        returned = await self._call(function, copy.deepcopy(self._history))
        if returned is None:
            raise TypeError("The target returned None. With a simulated user, it must return its reply.")
        output = reply_in(returned)
        if isinstance(returned, Result) and returned.messages[: len(self._history)] == self._history:
            self._history = returned.messages  # With its tool calls, which the agent would else forget.
        else:
            self._history.append(Message(role="assistant", content=as_text(output)))
        return output

    async def _call(self, function: Callable[..., Any], given: Any) -> Any:
        takes_deps = self._deps is not None and "deps" in signature_of(function).parameters
        named = {"deps": self._deps} if takes_deps else {}
        return await read_to_the_end(await call_any(function, given, **named))

    def _note_reply(self, output: Any) -> None:
        self._trace_at_reply = self._trace()
        records = self._new_runs(self._trace_at_reply)
        self._messages += reply_messages(records, output)
        self._replies.append(output)
        self._runs_seen.update(records)

    def _new_runs(self, trace: Trace) -> list[RunRecord]:
        return [record for record in trace.records if record not in self._runs_seen]
