"""Getting a valid final answer: how it is asked for, how it is checked, and when to give up."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter
from typing import Any

from .errors import ErrorOutput, InvalidOutput, Retry
from .introspection import POSITIONAL, signature_of
from .models.base import Message, Reply, ToolSchema
from .run import Run
from .tool_calls import tool_message
from .workers import call_any

__tracebackhide__ = True


class AnswerCheck:
    """One run's negotiation with the model over its final answer.

    A typed answer is asked for as a response format. That would keep the model from calling tools, so an
    agent with tools gets one more tool for its answer, and the format is forced only after the model has
    answered in prose instead. That first reminder does not count against `retries`.
    """

    def __init__(self, run: Run, *, has_tools: bool) -> None:
        self._run = run
        self._output_type = run.agent.output_type()
        self._has_tools = has_tools
        self._forces_format = not has_tools
        self.rejections = 0
        """How many answers have been turned down so far."""
        self.output: Any = None
        """The answer, once one has been accepted."""

    @property
    def tools(self) -> list[ToolSchema]:
        """What to offer beside the agent's own tools."""
        return [self._output_type.tool] if self._output_type and self._has_tools else []

    @property
    def response_format(self) -> dict[str, Any] | None:
        """The schema that the next reply must fit, if it is to be forced."""
        return self._output_type.schema if self._output_type and self._forces_format else None

    async def review(self, reply: Reply) -> str | None:
        """Check a reply that claims to be the answer, and add what the model is told to the conversation.

        Returns None if it is accepted, and otherwise the hint for the next try. Raises `ErrorOutput` when
        no tries are left.
        """
        context = self._run.context
        call = self._run.answer_call(reply)
        try:
            self.output = await self._validate(call["function"]["arguments"] if call else reply.answer)
        except Retry as problem:
            hint = self._reject(problem, is_prose=call is None and isinstance(problem, InvalidOutput))
            context.retry += 1
            context.messages.append(tool_message(call, hint) if call else Message(role="user", content=hint))
            return hint
        if call:
            context.messages.append(tool_message(call, "Answer accepted."))
        return None

    async def _validate(self, text: str) -> Any:
        output = self._output_type.parse(text) if self._output_type else text
        for validator in self._run.agent.validators:
            if _takes_context(validator):
                returned = await call_any(validator, self._run.context, output)
            else:
                returned = await call_any(validator, output)
            if self._is_verdict(returned):
                if not returned:
                    name = getattr(validator, "__name__", type(validator).__name__)
                    raise Retry(f"it did not pass the check {name}.")
            elif returned is not None:
                output = returned
        return output

    def _is_verdict(self, returned: object) -> bool:
        """Whether a validator's result is a yes or no, and cannot be meant as the answer."""
        return isinstance(returned, bool) and not (self._output_type and self._output_type.allows(returned))

    def _reject(self, problem: Retry, *, is_prose: bool) -> str:
        """Count a bad answer, choose how to ask for the next, and return the hint."""
        was_forced = self._forces_format
        self._forces_format = is_prose or not self._has_tools
        if is_prose and not was_forced:
            return "Now give that answer as JSON."
        self.rejections += 1
        agent = self._run.agent
        if self.rejections > agent.retries:
            raise ErrorOutput(
                f"{agent.name} gave no valid answer in {self.rejections} tries "
                f"(retries={agent.retries}): {problem}"
            ) from None
        return f"Invalid answer: {problem}\nAnswer again."


def _takes_context(validator: Callable[..., Any]) -> bool:
    """Whether a validator is called as `(ctx, output)` and not as `(output)`."""
    parameters = signature_of(validator).parameters.values()
    required = [each for each in parameters if each.kind in POSITIONAL and each.default is Parameter.empty]
    return len(required) > 1
