"""`Tool`, the `tool` decorator, and `Toolset` for tools that are known only at run time."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from functools import partial, update_wrapper
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, Literal, ParamSpec, TypedDict, TypeVar, Unpack, overload

from ..context import Context
from ..errors import Retry
from ..introspection import signature_of
from ..json_text import load_json
from ..models.base import LONGEST_TOOL_NAME, ToolSchema, as_tool_name
from ..quoted_json import unquote_json
from ..recording import recorded_as
from ..run import ToolCall

if TYPE_CHECKING:
    from .signature import ToolSignature

__tracebackhide__ = True

P = ParamSpec("P")
R = TypeVar("R")

Approver = Callable[[ToolCall], object]
"""A function of a call, sync or async, whose answer says whether the call needs or has approval."""


class ToolOptions(TypedDict, total=False):
    """The options of `tool` and `Agent.tool`, which `Tool` describes."""

    name: str
    description: str
    timeout: float
    needs_approval: bool | Approver
    on_error: Literal["raise", "report"]
    recorded: bool


class Tool(Generic[P, R]):
    """A function together with what the model is told of it. Calling it calls the function.

    Example:
        refund_tool = Tool(refund, timeout=5, needs_approval=True)

    Args:
        name: By default, the function's.
        description: By default, the function's docstring.
        timeout: Seconds after which the call fails.
        needs_approval: True, or a predicate of the call; the agent's `approve` then decides.
        on_error: "report" sends an exception's text to the model instead of raising `ErrorTool`.
        recorded: In a replay, take the result from the cassette and do not run the function.
        parameters: A JSON schema to use in place of the signature. Arguments then arrive unchecked.
    """

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None = None,
        description: str | None = None,
        timeout: float | None = None,
        needs_approval: bool | Approver = False,
        on_error: Literal["raise", "report"] = "raise",
        recorded: bool = False,
        parameters: dict[str, Any] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"A tool must be a function, not {function!r:.80}.")
        update_wrapper(self, function, updated=())
        self.function = function
        self.name: str = name or getattr(getattr(function, "func", function), "__name__", "")
        if not self.name or self.name != as_tool_name(self.name)[:LONGEST_TOOL_NAME]:
            raise ValueError(
                f"{self.name!r} cannot name a tool. Use tool(function, name=...) with 1 to 64 "
                "letters, digits, '_' or '-'."
            )
        if on_error not in ("raise", "report"):
            raise ValueError(f"on_error is 'raise' or 'report', not {on_error!r}.")
        if timeout is not None and not timeout > 0:
            raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}.")
        self.is_async = inspect.iscoroutinefunction(function)
        self.timeout = timeout
        self.needs_approval = needs_approval
        self.on_error = on_error
        self.recorded = recorded
        self._signature: ToolSignature | None = None
        if parameters is None:
            from .signature import ToolSignature

            self._signature = ToolSignature(function, self.name)
            parameters = self._signature.schema
            description = description or self._signature.description
        self.schema = ToolSchema(name=self.name, description=description or "", parameters=parameters)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call the function. With `recorded=True` a replay answers in its place, whoever the caller is."""
        function: Callable[P, R] = recorded_as(self.name, self.function) if self.recorded else self.function
        return function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Tool[..., R]:
        """On a method, the tool of one instance, whose `self` the model does not see."""
        if instance is None or list(signature_of(self.function).parameters)[:1] != ["self"]:
            return self
        bound: Tool[..., R] = copy(self)
        bound.function = MethodType(self.function, instance)
        if self._signature:
            bound._signature = type(self._signature)(bound.function, self.name)
            bound.schema = {**self.schema, "parameters": bound._signature.schema}
        return bound

    def __repr__(self) -> str:
        return f"Tool({self.name!r})"

    def validate(self, arguments: str) -> dict[str, Any]:
        """Parse the model's JSON into Python values, or raise `Retry` saying what is wrong."""
        if self._signature is None:
            return self._parse(unquote_json(arguments, self.schema["parameters"]))
        try:
            return self._parse(arguments)
        except Retry:
            unquoted = unquote_json(arguments, self.schema["parameters"])
            if unquoted == arguments:
                raise
        return self._parse(unquoted)

    def bind(self, args: dict[str, Any], context: Context) -> Callable[[], Any]:
        """The function, ready to be called on validated arguments."""
        positional, named = self._signature.bind(args, context) if self._signature else ([], args)
        return partial(self.function, *positional, **named)

    def _parse(self, arguments: str) -> dict[str, Any]:
        if not arguments.lstrip().startswith("{"):
            raise Retry("the arguments must be a JSON object")
        if self._signature:
            return self._signature.validate(arguments)
        try:
            return dict(load_json(arguments))
        except ValueError as error:
            raise Retry(f"Invalid JSON: {error}") from None


class Toolset(ABC):
    """Tools that are known only at run time, such as those of an MCP server."""

    name: str

    @abstractmethod
    async def list_tools(self) -> list[ToolSchema]:
        """Ask the source which tools it has. A replay answers in its place."""

    def select(self, listed: list[ToolSchema]) -> list[ToolSchema]:
        """Those to offer. This comes after the listing, so that a replay notices a changed choice."""
        return listed

    @abstractmethod
    def make_tool(self, schema: ToolSchema) -> Tool[..., Any]:
        """The tool for one listed schema. This must not contact the source."""


@overload
def tool(function: Callable[P, R], /, **options: Unpack[ToolOptions]) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Make a `Tool` of a function, as `@tool` or with any of the options of `Tool`.

    Example:
        @tool(timeout=5)
        def forecast(city: str) -> str:
            "Tomorrow's weather in a city."
            return weather.look_up(city)
    """
    if function is None:
        return lambda function: Tool(function, **options)
    return Tool(function, **options)
