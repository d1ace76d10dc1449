"""`Faults`: failures laid over a replay or a script. A faulted attempt never reaches what is below."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Self, TypedDict, Unpack

from agentroute import intercept
from agentroute.errors import ErrorModel
from agentroute.intercept import Layer
from agentroute.models.base import Reply, assistant_message
from agentroute.models.failures import provider_error
from agentroute.run import ToolCall
from agentroute.tool_calls import timed_out
from agentroute.usage import Usage

from ..calls import current
from ..calls.agent_adapter import active_run
from ..calls.chain import Call, Flow, Proceed, Response
from ..calls.runs import ActiveRun
from ..text import count
from .block import Fake
from .errors import ErrorFault

__tracebackhide__ = True

_PARTIAL_TEXT = "The answer is"
_SDK_FIRST_PAUSE, _SDK_LONGEST_PAUSE = 0.5, 8.0
_failed_by: ContextVar[Faults | None] = ContextVar("agentroute_failed_by", default=None)
"""Who made this task's latest attempt fail. After a real failure, the pause is real too."""


class When(TypedDict, total=False):
    """The options of every fault, which say when it fires."""

    at: int
    """Which call, from 1. A retry or a fallback belongs to the call that it repeats."""
    times: int | None
    """How many attempts at that call fail or, for a tool, how many calls. None is all from then on."""
    agent: str
    """Count and fail only this agent's calls."""


class WhenModel(When, total=False):
    """The options of a fault in a model call."""

    model: str
    """Fail only the attempts at this model of a fallback chain."""


@dataclass(eq=False)
class _Fault:
    """One fault, and how far it has got. `strike` answers in a model's place, or raises in a tool's."""

    kind: str
    strike: Callable[..., Response]
    tool: str | None = None
    at: int = 1
    times: int | None = 1
    agent: str | None = None
    model: str | None = None
    seen: int = 0
    fired: int = 0
    numbers: dict[object, int] = field(default_factory=dict)
    """The number that each call was given, so that its retries are not counted as calls."""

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
        arguments = [repr(self.tool)] if self.tool else []
        arguments.append(f"at={self.at}")
        arguments += [f"{name}={value!r}" for name in ("agent", "model") if (value := getattr(self, name))]
        calls = count(self.seen, "call") + (f" from {self.agent}" if self.agent else "")
        return f"The fault {self.kind}({', '.join(arguments)}) never fired. {subject} had {calls}."


class Faults(Fake):
    """Makes calls fail inside its `with` block. Each method adds a fault, which must then fire.

    Another SDK gets a fault as its own error. The `faults` fixture is one of these that lasts for its test.
    The lock guards the counts, since runs on several threads share them.

    Example:
        with Faults().rate_limit(retry_after=20) as faults:
            support.run("What did order 101 cost?")
        assert faults.waits == [20]
    """

    layer = Layer.FAULT
    _blocks = current.faults

    def __init__(self) -> None:
        super().__init__()
        self.waits: list[float] = []
        """The seconds that each retry after a fault would have waited."""
        self._faults: list[_Fault] = []
        self._lasting: list[_Fault] = []
        """Those that were added outside a block, and so hold for each."""
        self._sdk_failures: dict[tuple[ActiveRun, int], list[BaseException]] = {}
        """What each call of another SDK has met so far, from which its pauses are worked out."""
        self._has_met_sdk = False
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

        def strike(call: Call) -> Response:
            message = f"{call.model} gave no complete reply in time (injected fault)."
            return Response.failed(ErrorModel(message, kind="timeout", transient=not deadline))

        return self._add(_Fault("timeout", strike, **when))

    def cut_stream(self, text: str = _PARTIAL_TEXT, **when: Unpack[WhenModel]) -> Self:
        """The connection drops part-way through a reply, after a stream's reader has had `text`."""

        def strike(call: Call) -> Response:
            error = ErrorModel("The stream was cut before its end (injected fault).", kind="unavailable")
            return Response.failed(error, text)

        return self._add(_Fault("cut_stream", strike, **when))

    def truncate(self, text: str = _PARTIAL_TEXT, **when: Unpack[WhenModel]) -> Self:
        """The reply stops at the token limit, after `text`."""

        def strike(call: Call) -> Response:
            usage = Usage(output_tokens=call.config.settings.get("max_tokens", 0), model_calls=1)
            usage.add(call.wasted)
            return Response(Reply(assistant_message(text), usage, "length", call.model))

        return self._add(_Fault("truncate", strike, **when))

    def tool_raises(
        self, tool: str, error: Exception | type[Exception] | None = None, **when: Unpack[When]
    ) -> Self:
        """The tool raises `error` instead of running."""
        if not isinstance(error() if isinstance(error, type) else error, Exception | None):
            raise TypeError(f"error is an exception, such as ConnectionError('down'). Got {error!r:.80}.")

        def strike(call: ToolCall) -> Response:
            raise RuntimeError("injected fault") if error is None else error

        return self._add(_Fault("tool_raises", strike, _tool_name(tool), **when))

    def tool_hangs(self, tool: str, **when: Unpack[When]) -> Self:
        """The tool never returns, so its timeout trips, with no wait."""

        def strike(call: ToolCall) -> Response:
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
        self.waits, self._faults = [], self._lasting.copy()
        self._sdk_failures, self._has_met_sdk = {}, False
        for fault in self._faults:
            fault.seen, fault.fired, fault.numbers = 0, 0, {}

    def _unused(self) -> Exception | None:
        unfired = [fault for fault in self._faults if not fault.fired]
        lines = [fault.never_fired() for fault in unfired]
        if self._has_met_sdk and any(fault.tool for fault in unfired):
            lines.append("  A tool's fault is for agentroute's agents: another SDK's tools run out of sight.")
        return ErrorFault("\n".join(lines)) if lines else None

    def _due(self, run: ActiveRun, place: object, tool: str | None, model: str | None) -> _Fault | None:
        """Count the call at `place` in its run, unless it was counted before, and find its fault."""
        with self._lock:
            due = None
            for fault in self._faults:
                if fault.tool != tool or fault.agent not in (None, run.record.agent):
                    continue
                if (run, place) not in fault.numbers:
                    fault.seen += 1
                    fault.numbers[run, place] = fault.seen
                if not due and fault.model in (None, model) and fault.is_due(fault.numbers[run, place]):
                    due = fault
                    fault.fired += 1
            return due

    def begin(self, run: ActiveRun) -> None:
        run.is_faulted = True

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        call.run.is_faulted = True  # Another SDK's run may have begun before this block did.
        fault = self._due(call.run, call.step, None, call.model)
        response = fault.strike(call) if fault else None
        if call.is_from_agent:
            _failed_by.set(self if response else None)
        else:
            self._note_sdk_attempt(call, response)
        return response or (yield from proceed(call))

    def _note_sdk_attempt(self, call: Call, response: Response | None) -> None:
        """An SDK pauses out of sight, so the pause that it would have made is listed as its retry arrives."""
        self._has_met_sdk = True
        failures = self._sdk_failures.pop((call.run, call.step), [])
        if failures:
            backoff = min(_SDK_FIRST_PAUSE * 2 ** (len(failures) - 1), _SDK_LONGEST_PAUSE)
            self.waits.append(getattr(failures[-1], "retry_after", None) or backoff)
        if response and response.error:
            self._sdk_failures[call.run, call.step] = [*failures, response.error]

    async def tool(self, call: ToolCall, proceed: intercept.Proceed[ToolCall, str]) -> str:
        if fault := self._due(active_run(call.run), (call.context.step, call.position), call.name, None):
            fault.strike(call)
        return await proceed(call)

    async def wait(self, seconds: float, proceed: intercept.Proceed[float, None]) -> None:
        if _failed_by.get() is self:
            self.waits.append(seconds)
        else:
            await proceed(seconds)


def _answering(status: int, message: str, retry_after: str | None = None) -> Callable[[Call], Response]:
    def strike(call: Call) -> Response:
        error = provider_error(f"{message} (injected fault)", status=status, retry_after=retry_after)
        return Response.failed(error)

    return strike


def _tool_name(tool: str) -> str:
    if not isinstance(tool, str) or not tool:
        raise TypeError(f"Give the tool's name, not {tool!r:.80}.")
    return tool
