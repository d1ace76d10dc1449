"""Putting together the chain for a call that is made here and now."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from agentroute.intercept import Layer, RecordedCall

from . import current
from .chain import Call, Flow, Handler, Proceed, ProceedFunction, Response
from .errors import ErrorCassette, ErrorScript
from .log import TurnKeeper

__tracebackhide__ = True

_TURN_KEEPER = TurnKeeper()


def current_handlers(*, may_open: bool = True, is_chat: bool = True) -> list[Handler]:
    """The handlers for this task or thread, outermost first. Fakes take no part in what is no chat."""
    found: list[Handler] = [_TURN_KEEPER, *current.watchers.get()]
    try:
        cassette = current.cassette(may_open=may_open)
    except current.NoActiveBlock as error:
        found.append(_NoCassette(str(error)))
    else:
        found += [*(cassette.handlers if cassette else ()), *current.runner.handlers()]
    found += _fakes()
    if not is_chat:
        found = [handler for handler in found if handler.layer not in (Layer.FAULT, Layer.FAKE)]
    if scripts := [handler for handler in found if handler.layer is Layer.FAKE]:
        # The innermost script answers. With nothing below it, a scripted run can touch no recording.
        found = [*(handler for handler in found if handler.layer < Layer.FAKE), scripts[-1]]
    return sorted(found, key=attrgetter("layer"))


def cassette_handlers(cassette: current.OpenCassette) -> list[Handler]:
    """The handlers for a call that names its cassette, and has nothing to do with this task or thread."""
    return sorted([_TURN_KEEPER, *cassette.handlers], key=attrgetter("layer"))


def refusal_for_all(message: str) -> ErrorCassette:
    """The error for what belongs to one of the open cassettes, though we cannot say which. It fails each."""
    error = ErrorCassette(message)
    for cassette in current.cassettes.everywhere():
        cassette.keep_problem(error)
    return error


def _fakes() -> Sequence[Handler]:
    try:
        faults, scripts = current.faults.here(), current.scripts.here()
    except current.NoActiveBlock as error:
        return [_NoScript(str(error))]
    if current.awaited_scripts and not scripts:
        return [_NoScript("The generated script is not in use yet. Put the run inside `with script:`.")]
    return [*faults, *scripts]


class _NoCassette(Handler):
    """Stands where the cassette would, and refuses."""

    layer = Layer.RECORD

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        if call.is_offline:
            return proceed(call)
        raise self._refusal(f"{call.run.record.agent} may not call its model")

    def function(self, call: RecordedCall, proceed: ProceedFunction) -> Flow[Any]:
        if current.cassettes.everywhere():
            raise self._refusal(f"{call.name} is recorded, and may not run")
        return proceed(call)  # There is no cassette at all, as while a test module is imported.

    def _refusal(self, subject: str) -> ErrorCassette:
        return refusal_for_all(f"{subject} here. {self._reason}")


class _NoScript(Handler):
    """Stands where the script would, and refuses."""

    layer = Layer.FAKE

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        raise ErrorScript(f"{call.run.record.agent} may not run here. {self._reason}")

    def function(self, call: RecordedCall, proceed: ProceedFunction) -> Flow[Any]:
        raise ErrorScript(f"{call.name} is recorded, and may not run here. {self._reason}")
