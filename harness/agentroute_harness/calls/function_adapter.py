"""The way into the handlers for a call to a function that is marked `agentroute.recorded`."""

from __future__ import annotations

from functools import partial
from typing import Any

from agentroute.intercept import RecordedCall
from agentroute.introspection import signature_of

from . import current
from .chain import Await, Flow, ProceedFunction
from .drivers import drive, drive_async
from .handlers import current_handlers

__tracebackhide__ = True


def call_function(call: RecordedCall) -> Any:
    """Take a call through the current script or cassette. For an async function, this gives an awaitable."""
    current.runner.open_if_kept()
    proceed: ProceedFunction = _run
    for handler in reversed(current_handlers(may_open=False)):
        proceed = partial(handler.function, proceed=proceed)
    flow = proceed(call)
    return drive_async(flow) if call.is_async else drive(flow)


def _run(call: RecordedCall) -> Flow[Any]:
    """The innermost step: really run the function."""
    value = call.function(*call.args, **call.kwargs)
    if call.is_async:
        value = yield Await(value)
    return value


def named_arguments(call: RecordedCall) -> dict[str, Any]:
    """A call's arguments by name, with defaults filled in, however they were passed."""
    try:
        signature = signature_of(call.function)
    except ValueError:  # Some built-in functions, such as time.time, have none.
        return {str(position): value for position, value in enumerate(call.args)} | call.kwargs
    bound = signature.bind(*call.args, **call.kwargs)
    bound.apply_defaults()
    return dict(bound.arguments)
