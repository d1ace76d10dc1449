"""`Faults`: failures laid over a replay or a script. A faulted attempt never reaches what is below."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self, TypedDict, Unpack

from agentroute.errors import ErrorModel
from agentroute.intercept import Layer, Proceed
from agentroute.models.base import Reply, assistant_message
from agentroute.models.failures import provider_error
from agentroute.run import ModelCall, Run, ToolCall
from agentroute.tool_calls import timed_out
from agentroute.usage import Usage

from ..text import count
from .errors import ErrorFault
from .recordings import keep_effect, keep_recordings
from .scope import Fake

__tracebackhide__ = True

_PARTIAL_TEXT = "The answer is"
_failed_by: ContextVar[Faults | None] = ContextVar("agentroute_failed_by", default=None)
"""Who made this task's latest attempt fail. After a real failure, the pause is real too."""


class When(TypedDict, total=False):
    at: int
    """Which call, from 1. A retry or a fallback belongs to the call that it repeats."""
    times: int | None
    """How many attempts at that call fail or, for a tool, how many calls. None is all from then on."""
    agent: str
    """Count and fail only this agent's calls."""


class WhenModel(When, total=False):
    model: str
    """Fail only the attempts at this model of a fallback chain."""


@dataclass(eq=False)
class _Fault:
    kind: str
    strike: Callable[..., Reply]
    tool: str | None = None
    at: int = 1
    times: int | None = 1
    agent: str | None = None
    model: str | None = None
    seen: int = 0
    fired: int = 0

    def __post_init__(self) -> None:
        for name, value in (("at", self.at), ("times", 1 if self.times is None else self.times)):
            if not isinstance(value, int) or value < 1:
                raise ValueError(f"{name} counts from 1. Got {value!r}.")

    def is_due(self, number: int) -> bool:
        if self.times is None:
            return number >= self.at
        if self.tool:
            return self.at <= number < self.at + self.times
        return number == self.at and self.fired < self.times

    def never_fired(self) -> str:
        subject = f"Tool {self.tool}" if self.tool else "The model"
        filters = [f"{name}={value!r}" for name in ("agent", "model") if (value := getattr(self, name))]
        arguments = ", ".join([*([repr(self.tool)] if self.tool else []), f"at={self.at}", *filters])
        return (
            f"The fault {self.kind}({arguments}) never fired. {subject} had {count(self.seen, 'call')}"
            f"{f' from {self.agent}' if self.agent else ''}."
        )


class Faults(Fake):
    """Makes calls fail inside its `with` block. Each method adds a fault, which must then fire."""

    layer = Layer.FAULT

    def __init__(self) -> None:
        super().__init__()
        self.waits: list[float] = []
        """The seconds that each retry after a fault would have waited."""
        self._faults: list[_Fault] = []
        self._lasting: list[_Fault] = []
        self._has_met_agent = False
        self._lock = threading.Lock()

    def rate_limit(self, *, retry_after: float | None = None, **when: Unpack[WhenModel]) -> Self:
        """The provider answers 429."""
        header = None if retry_after is None else str(retry_after)
        return self._add(_Fault("rate_limit", _answering(429, "Rate limit exceeded", header), **when))

    def server_error(self, status: int = 500, **when: Unpack[WhenModel]) -> Self:
        """The provider answers with this HTTP status, which is retried or not as a real one is."""
        if not isinstance(status, int) or not 400 <= status <= 599:
            raise ValueError(f"status is an HTTP error status, from 400 to 599. Got {status!r}.")
        return self._add(_Fault("server_error", _answering(status, "The request failed"), **when))

    def timeout(self, *, deadline: bool = False, **when: Unpack[WhenModel]) -> Self:
        """The request times out. With `deadline` it has used up the `timeout` setting, so is not retried."""

        def strike(call: ModelCall) -> Reply:
            message = f"{call.model.name} gave no complete reply in time (injected fault)."
            raise ErrorModel(message, kind="timeout", transient=not deadline)

        return self._add(_Fault("timeout", strike, **when))

    def cut_stream(self, text: str = _PARTIAL_TEXT, **when: Unpack[WhenModel]) -> Self:
        """The connection drops part-way through a reply, after a stream's reader has had `text`."""

        def strike(call: ModelCall) -> Reply:
            if call.request.on_text and text:
                call.request.on_text(text)
            raise ErrorModel("The stream was cut before its end (injected fault).", kind="unavailable")

        return self._add(_Fault("cut_stream", strike, **when))

    def truncate(self, text: str = _PARTIAL_TEXT, **when: Unpack[WhenModel]) -> Self:
        """The reply stops at the token limit, after `text`."""

        def strike(call: ModelCall) -> Reply:
            usage = Usage(output_tokens=call.request.settings.get("max_tokens", 0), model_calls=1)
            usage.add(call.wasted)
            return Reply(assistant_message(text), usage, "length", call.model.name)

        return self._add(_Fault("truncate", strike, **when))

    def tool_raises(
        self, tool: str, error: Exception | type[Exception] | None = None, **when: Unpack[When]
    ) -> Self:
        """The tool raises `error` instead of running."""
        if not isinstance(error() if isinstance(error, type) else error, Exception | None):
            raise TypeError(f"error is an exception, such as ConnectionError('down'). Got {error!r:.80}.")

        def strike(call: ToolCall) -> Reply:
            raise RuntimeError("injected fault") if error is None else error

        return self._add(_Fault("tool_raises", strike, _tool_name(tool), **when))

    def tool_hangs(self, tool: str, **when: Unpack[When]) -> Self:
        """The tool never returns, so its timeout trips, with no wait."""

        def strike(call: ToolCall) -> Reply:
            if call.tool.timeout is None:
                why = f"Tool {tool} has no timeout, so the run would hang for ever. Give it timeout=SECONDS."
                raise self.problem(ErrorFault(why))
            raise timed_out(call.tool)

        return self._add(_Fault("tool_hangs", strike, _tool_name(tool), **when))

    def _add(self, fault: _Fault) -> Self:
        self._faults.append(fault)
        if not self._is_open:
            self._lasting.append(fault)
        return self

    def _rewind(self) -> None:
        super()._rewind()
        self.waits, self._faults, self._has_met_agent = [], self._lasting.copy(), False
        for fault in self._faults:
            fault.seen = fault.fired = 0

    def _unused(self) -> Exception | None:
        unfired = [fault.never_fired() for fault in self._faults if not fault.fired]
        if unfired and not self._has_met_agent:
            unfired.append(
                "  Faults are for agentroute's agents. Another SDK's calls and tools do not count."
            )
        return ErrorFault("\n".join(unfired)) if unfired else None

    def _due(self, run: Run, place: object, tool: str | None, model: str | None) -> _Fault | None:
        """Count the call at `place` in its run, unless it was counted before, and find its fault."""
        with self._lock:
            due = None
            for fault in self._faults:
                if fault.tool == tool and fault.agent in (None, run.agent.name):
                    if (fault, place) not in run.state:
                        run.state[fault, place] = fault.seen = fault.seen + 1
                    if not due and fault.model in (None, model) and fault.is_due(run.state[fault, place]):
                        due = fault
                        fault.fired += 1
            return due

    async def model(self, call: ModelCall, proceed: Proceed[ModelCall, Reply]) -> Reply:
        self._has_met_agent = True
        keep_recordings(call.run)
        if fault := self._due(call.run, call.run.context.step, None, call.model.name):
            _failed_by.set(self)
            return fault.strike(call)
        _failed_by.set(None)
        return await proceed(call)

    async def tool(self, call: ToolCall, proceed: Proceed[ToolCall, str]) -> str:
        if fault := self._due(call.run, (call.context.step, call.position), call.name, None):
            keep_effect(call)
            fault.strike(call)
        return await proceed(call)

    async def wait(self, seconds: float, proceed: Proceed[float, None]) -> None:
        if _failed_by.get() is self:
            self.waits.append(seconds)
        else:
            await proceed(seconds)


def _answering(status: int, message: str, retry_after: str | None = None) -> Callable[[ModelCall], Reply]:
    def strike(call: ModelCall) -> Reply:
        raise provider_error(f"{message} (injected fault)", status=status, retry_after=retry_after)

    return strike


def _tool_name(tool: str) -> str:
    if not isinstance(tool, str) or not tool:
        raise TypeError(f"Give the tool's name, not {tool!r:.80}.")
    return tool
