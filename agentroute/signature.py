"""A function's signature as a JSON schema for the model, and a validator for what it sends back."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic_core import ValidationError

from .arguments import describe_arguments
from .context import Context
from .docstrings import read_docstring
from .errors import Retry
from .schema import describe_problems

_CONTEXT_BY_NAME = re.compile(r"['\"]?(agentroute\.)?Context\b")


class ToolSignature:
    def __init__(self, function: Callable[..., Any], name: str) -> None:
        parameters = inspect.signature(function).parameters
        self._positional = [name for name, each in parameters.items() if each.kind < each.VAR_POSITIONAL]
        self._rest: str | None = None
        self._context: str | None = None
        definition = _definition(function)
        preset = inner.keywords if isinstance(inner := inspect.unwrap(function), partial) else {}
        shown: list[Parameter] = []
        for parameter in parameters.values():
            if parameter.name in preset:
                continue
            hint = _resolve(parameter, definition, name)
            if _is_context(hint):
                self._context = parameter.name
            elif parameter.kind is Parameter.VAR_POSITIONAL:
                self._rest = parameter.name
                shown.append(
                    Parameter(parameter.name, Parameter.KEYWORD_ONLY, default=[], annotation=list[hint])  # type: ignore[valid-type]
                )
            else:
                shown.append(
                    parameter.replace(kind=max(parameter.kind, Parameter.KEYWORD_ONLY), annotation=hint)
                )
        self.schema, self._parse = describe_arguments(shown, name)
        docstring = inspect.getdoc(definition) or inspect.getdoc(function)
        self.description, described = read_docstring(docstring, parameters)
        for parameter_name, field in self.schema["properties"].items():
            if parameter_name in described:
                field["description"] = described[parameter_name]

    def validate(self, arguments: str) -> dict[str, Any]:
        try:
            return self._parse(arguments)
        except ValidationError as error:
            raise Retry(describe_problems(error)) from None

    def bind(self, arguments: dict[str, Any], context: Context) -> tuple[list[Any], dict[str, Any]]:
        """The positional and keyword arguments to call the function with."""
        named = {**arguments, self._context: context} if self._context else dict(arguments)
        positional = list(map(named.pop, self._positional))
        if self._rest:
            positional += named.pop(self._rest)
        return positional, named


def _definition(function: Callable[..., Any]) -> Any:
    """The function or class, under any wrappers, whose hints and docstring describe the tool."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _definition(function.func)
    if inspect.isroutine(function) or inspect.isclass(function):
        return function
    call = type(function).__call__
    return call if call.__doc__ else function


def _is_context(hint: Any) -> bool:
    origin = get_origin(hint)
    if origin is Annotated or type(None) in get_args(hint):
        return origin is not list and _is_context(get_args(hint)[0])
    return (origin or hint) is Context


def _resolve(parameter: Parameter, definition: Any, tool: str) -> Any:
    if parameter.annotation is Parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    module = sys.modules.get(getattr(definition, "__module__", ""))
    namespace = getattr(definition, "__globals__", None) or getattr(module, "__dict__", {})
    try:
        return get_type_hints(holder, namespace, _caller_locals(), include_extras=True)["hint"]
    except NameError as error:
        # A Context's deps type is never needed, so it may be imported for type checkers only.
        if _CONTEXT_BY_NAME.match(str(parameter.annotation)):
            return Context
        raise TypeError(
            f"Tool {tool}: the type of {parameter.name!r} cannot be resolved ({error}). "
            "Define or import it before the tool, outside `if TYPE_CHECKING`."
        ) from None


def _caller_locals() -> dict[str, Any]:
    """The names in the function that is registering the tool, for hints that are local to it."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("agentroute."):
        frame = frame.f_back
    return {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)
