"""`recorded`: marking a function whose result a replay takes from the cassette."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from . import intercept
from .intercept import RecordedCall

__tracebackhide__ = True

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def recorded(function: FunctionT) -> FunctionT:
    """In a replay, take this function's result or exception from the cassette, and do not run it.

    It is for clocks, random ids and side effects, in any function, sync or async. With no cassette it does
    nothing. The signature and docstring stay, so any framework can make a tool of the result.

    Example:
        @recorded
        def send_email(to: str, text: str) -> str:
            return mailer.send(to, text).id
    """
    if isinstance(function, staticmethod | classmethod):
        return cast(FunctionT, type(function)(recorded(function.__func__)))
    if not callable(function) or inspect.isclass(function):
        raise TypeError(f"@recorded goes on a function, with no brackets. Got {function!r:.80}.")
    return cast(FunctionT, recorded_as(_name_of(function), function))


def recorded_as(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with its calls recorded under `name`."""

    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)

    def call(*args: Any, **kwargs: Any) -> Any:
        if intercept.function_interceptor is None:
            return function(*args, **kwargs)
        return intercept.function_interceptor(RecordedCall(name, function, args, kwargs, is_async))

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    wrapper = wraps(function)(call_async if is_async else call)
    if not hasattr(function, "__name__"):
        wrapper.__name__ = wrapper.__qualname__ = name
    return wrapper


def _name_of(function: Callable[..., Any]) -> str:
    """The name in the cassette. It has no module in it, so that moving the function is no miss."""
    function = getattr(function, "func", function)  # A partial has no name of its own.
    qualified: str = getattr(function, "__qualname__", type(function).__qualname__)
    return qualified.rpartition("<locals>.")[2]
