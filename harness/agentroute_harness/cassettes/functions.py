"""Recording and replaying the calls of functions that are marked `agentroute.recorded`."""

from __future__ import annotations

import asyncio
import json
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from agentroute.intercept import Halt, Layer, RecordedCall
from agentroute.run import current_run

from ..calls.chain import Flow, Handler, ProceedFunction
from ..calls.function_adapter import named_arguments
from ..text import count
from ..transcript.model import FunctionRecord
from . import values
from .arguments import Argument
from .askers import asker_name, own_first
from .call_outages import note_error, watching_call
from .errors import NOT_CANCELLED, Difference, ErrorCassette
from .head_start import despite_cancellation
from .matching import Revealed, reveal
from .method_owners import identity_to_store, made_with
from .misses import explainer
from .raised import restore_error, store_error
from .session import CassetteSession
from .spans import Span
from .tools import collecting_runs, current_tool, nested_runs, replay_nested

__tracebackhide__ = True


@dataclass(slots=True)
class _LiveCall:
    """A call that the code is making now."""

    name: str
    arguments: dict[str, Argument]
    tool_call_id: str
    asker: str
    service: object
    """A method's `self`, if that has no content. Else None."""

    def beside(self, stored: FunctionRecord) -> dict[str, Any]:
        """Its arguments, to compare with those of `stored`: by class, wherever that has only the class."""
        described = {
            name: argument.by_class
            if stored.arguments.get(name) == argument.by_class
            else argument.description
            for name, argument in self.arguments.items()
        }
        identity = {
            name: value for name, value in made_with(self.service).items() if name in stored.arguments
        }
        return described | values.store_what_can_be(identity)


class FunctionRecorder(Handler):
    """Gives a function's stored outcome in place of running it, or runs it and stores the outcome.

    A cassette makes one. A call is known by its function's name and its arguments. Each stored call plays
    once. Among equal ones, each task or thread gets its own, the first recorded first. The session's lock
    guards the lists.
    """

    layer = Layer.RECORD

    def __init__(self, session: CassetteSession) -> None:
        self._session = session
        self._known: set[FunctionRecord] = set()
        self._unplayed: list[FunctionRecord] = []
        self._played: list[FunctionRecord] = []
        self._changed: dict[int, Any] = {}
        """By `id`, the objects that a live call has changed. In a replay they will not be changed."""

    def function(self, call: RecordedCall, proceed: ProceedFunction) -> Flow[Any]:
        session = self._session
        if nested_runs(session) is not None:
            return (yield from proceed(call))  # The outcome of what called it stands for it too.
        session.open()
        if tool := current_tool(session):
            tool.has_called_recorded = True
        given = named_arguments(call)
        arguments = {name: Argument(name, value) for name, value in given.items()}
        service = given["self"] if "self" in given and not arguments["self"].has_content else None
        live = _LiveCall(call.name, arguments, tool.call.id if tool else "", asker_name(), service)
        revealed: Revealed = {}
        stored = self._take(live, revealed)
        objection, span = None, session.timeline.begin(stored)
        if stored and stored.cancelled_after is not None:
            objection = yield from self._await_cancellation(stored, span)
        elif stored and not (stored.raised and session.is_recording and session.policy.retries_tool_errors):
            try:
                value, error = _outcome_of(stored, revealed)
            except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as problem:
                objection = Difference(f"Its recorded outcome cannot be made again: {problem}.")
            else:
                yield from despite_cancellation(session.timeline.hold(span))
                self._use_up(stored, span)
                if error:
                    raise error
                return value
        if not session.is_recording:
            raise session.miss(f"A call to {call.name}", objection or self._explain(live))
        self._refuse_iterators(live)
        record = FunctionRecord(
            call.name, self._to_store(live), tool_call_id=live.tool_call_id, asker=live.asker
        )
        try:
            value = yield from self._record(call, proceed, record)
            yield from despite_cancellation(session.timeline.hold_live(span))
            return value
        finally:
            session.timeline.end(span, record)
            for argument in arguments.values():
                self._changed |= argument.changed_parts()

    def _use_up(self, stored: FunctionRecord, span: Span) -> None:
        session = self._session
        session.timeline.end(span, stored)
        session.used.add_function(stored)
        session.deps_watch.note_replayed(stored.name, stored)
        replay_nested(session, stored.runs, current_run.get())

    def _refuse_iterators(self, live: _LiveCall) -> None:
        for name, argument in live.arguments.items():
            if argument.has_iterator:
                raise self._session.problem(
                    ErrorCassette(
                        f"{live.name} is recorded, and its argument `{name}` holds an iterator. A replay "
                        "could not tell if its items changed.\n  Pass list(...) of it instead."
                    )
                )

    def _to_store(self, live: _LiveCall) -> dict[str, Any]:
        """A call's arguments. One that an earlier call has changed counts by its class."""
        return {
            name: argument.by_class if argument.parts.keys() & self._changed else argument.description
            for name, argument in live.arguments.items()
        } | identity_to_store(live.service)

    def _take(self, live: _LiveCall, revealed: Revealed) -> FunctionRecord | None:
        session = self._session
        with session.lock:
            found = self._find(live)
            if found is None:
                session.adopt(lambda other: any(self._matches(each, live) for each in other.functions))
                offered = [each for each in session.functions() if each not in self._known]
                self._known.update(offered)
                self._unplayed += offered
                found = self._find(live) if offered else None
            if found:
                secrets: Revealed = {}
                session.matcher.same(found.arguments, live.beside(found), secrets)
                session.matcher.accept(secrets, revealed)
                found.asker = live.asker  # A call that is added later may need telling from this one.
                self._unplayed.remove(found)
                self._played.append(found)
            return found

    def _find(self, live: _LiveCall) -> FunctionRecord | None:
        """The call to play. Tools and threads run side by side, so one that the same made is preferred."""
        first = None
        for stored in own_first(self._unplayed, lambda stored: stored.asker == live.asker):
            if self._matches(stored, live):
                if stored.tool_call_id == live.tool_call_id:
                    return stored
                first = first or stored
        return first

    def _matches(self, stored: FunctionRecord, live: _LiveCall) -> bool:
        return stored.name == live.name and self._session.matcher.same(stored.arguments, live.beside(stored))

    def _await_cancellation(self, stored: FunctionRecord, span: Span) -> Flow[Difference]:
        """Play a call that its caller gave up on. It returns only if the caller now waits it out."""
        try:
            yield from self._session.timeline.await_cancellation(span, stored.cancelled_after or 0)
        except asyncio.CancelledError:
            self._use_up(stored, span)
            raise
        return Difference(NOT_CANCELLED)

    def _record(self, call: RecordedCall, proceed: ProceedFunction, live: FunctionRecord) -> Flow[Any]:
        session = self._session
        # Its place is taken now, so that equal calls which overlap replay in the order in which they began.
        session.used.add_function(live)
        given = named_arguments(call)
        may_change_deps = not all(map(values.is_plain, given.values()))
        with collecting_runs(session, []) as cursors:
            try:
                with (
                    session.deps_watch.around(call.name, live, given) if may_change_deps else nullcontext(),
                    watching_call(call.name, live, session.matcher) as watch,
                ):
                    value = watch.returned = yield from proceed(call)
            except asyncio.CancelledError:
                # The caller's deadline may have run from the very start, which a replay reaches at once.
                live.cancelled_after = session.timeline.elapsed()
                session.keep_function(live, cursors)
                raise
            except Halt:
                raise
            except Exception as error:
                live.raised = store_error(error)
                note_error(call.name, live, error, session.matcher)
                session.keep_function(live, cursors)
                raise
        try:
            live.returned = values.store(value)
        except values.Unstorable as kind:
            raise session.problem(
                ErrorCassette(
                    f"{call.name} is recorded, and its result holds a {kind}, which a replay cannot make "
                    "again.\n  Return JSON's types, dates, enums, dataclasses or pydantic models."
                )
            ) from None
        session.keep_function(live, cursors)
        return value

    def _explain(self, live: _LiveCall) -> Difference:
        if self._session.stored is None:
            return Difference("There is no cassette yet.")
        if repeats := sum(self._matches(each, live) for each in self._played):
            return Difference(f"It is called more often than the {count(repeats, 'time')} it was recorded.")
        nearest = next((each for each in self._unplayed if each.name == live.name), None)
        if nearest is None:
            return Difference(f"This call of {live.name} is new: none is left in the cassette.")
        shown = self._session.matcher.scrubber.data(live.beside(nearest))
        old, new = (json.dumps(arguments, ensure_ascii=False) for arguments in (nearest.arguments, shown))
        return explainer(self._session.matcher).changed(f"The arguments of {live.name} changed", old, new)


def _outcome_of(stored: FunctionRecord, revealed: Revealed) -> tuple[Any, Exception | None]:
    """The value that a stored call returned, or the exception that it raised."""
    if stored.raised:
        return None, restore_error(reveal(stored.raised, revealed))
    return values.restore(reveal(stored.returned, revealed)), None
