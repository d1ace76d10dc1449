"""A function's signature as a JSON schema for the model, and a validator for what it sends back."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic_core import ValidationError

from ..context import Context
from ..errors import Retry
from ..introspection import POSITIONAL, signature_of
from ..schema import describe_problems
from .arguments import describe_arguments
from .docstrings import read_docstring

_CONTEXT_BY_NAME = re.compile(r"['\"]?(agentroute\.)?Context\b")


class ToolSignature:
    """What a function's signature and docstring say about it as a tool. A `Tool` makes one and keeps it.

    The model sees every parameter as a named one. It does not see a `Context`, or what a
    `functools.partial` has preset.
    """

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        parameters = signature_of(function).parameters
        self._positional = [each.name for each in parameters.values() if each.kind in POSITIONAL]
        self._rest: str | None = None
        self._context: str | None = None
        definition = _definition(function)
        unwrapped = inspect.unwrap(function)
        preset = unwrapped.keywords if isinstance(unwrapped, partial) else {}
        shown: list[Parameter] = []
        for parameter in parameters.values():
            if parameter.name in preset:
                continue
            hint = _resolve(parameter, definition, name)
            if _is_context(hint):
                self._context = parameter.name
                continue
            if parameter.kind is Parameter.VAR_POSITIONAL:
                self._rest = parameter.name
            shown.append(_as_named(parameter, hint))
        schema, self._parse = describe_arguments(tuple(shown), name)
        docstring = inspect.getdoc(definition) or inspect.getdoc(function)
        self.description, descriptions = read_docstring(docstring, tuple(parameters))
        self.schema = deepcopy(schema)
        for parameter_name, field in self.schema["properties"].items():
            if parameter_name in descriptions:
                field["description"] = descriptions[parameter_name]

    def validate(self, arguments: str) -> dict[str, Any]:
        """The keyword arguments in the model's JSON. Raises `Retry` with what is wrong."""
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


def _as_named(parameter: Parameter, hint: Any) -> Parameter:
    """`parameter` as the model fills it in: by name, with `*args` as a list."""
    if parameter.kind is Parameter.VAR_KEYWORD:
        return parameter.replace(annotation=hint)
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return Parameter(parameter.name, Parameter.KEYWORD_ONLY, default=[], annotation=list[hint])
    return parameter.replace(kind=Parameter.KEYWORD_ONLY, annotation=hint)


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
    """Whether `hint` is `Context`, with or without a deps type, `Annotated` or `| None`."""
    origin = get_origin(hint)
    if origin is Annotated or type(None) in get_args(hint):
        return origin is not list and _is_context(get_args(hint)[0])
    return (origin or hint) is Context


def _resolve(parameter: Parameter, definition: Any, tool: str) -> Any:
    """The type of `parameter`, with any part of it that is written as text evaluated."""
    # A method is first made a tool while its class is being defined, before the type of `self` exists.
    if parameter.annotation is Parameter.empty or parameter.name == "self":
        return Any
    if isinstance(parameter.annotation, type):
        return parameter.annotation
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    module = sys.modules.get(getattr(definition, "__module__", ""))
    namespace = getattr(definition, "__globals__", None) or getattr(module, "__dict__", {})
    try:
        return get_type_hints(holder, namespace, _caller_locals(), include_extras=True)["hint"]
    except NameError as error:
        # A Context's deps type is never needed, so it may be imported for type checkers only.
        written = getattr(parameter.annotation, "__forward_arg__", parameter.annotation)
        if _is_context(written) or _CONTEXT_BY_NAME.match(str(written)):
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
