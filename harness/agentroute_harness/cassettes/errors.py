"""What recording and replay can raise.

ErrorCassette            a cassette cannot be read, locked or saved
├── ErrorFileLimit       a file is past a stated limit
├── ErrorCassetteMiss    a request is not in the cassette
├── ErrorCassetteWrite   a recording cannot be written
└── ErrorSpendCap        recording reached its spend cap
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentroute.limits import PastLimit

from ..calls.errors import ErrorCassette, ErrorCassetteWrite, ErrorSpendCap
from ..files import shown
from ..text import forecast

__all__ = [
    "NOT_CANCELLED",
    "Difference",
    "ErrorCassette",
    "ErrorCassetteMiss",
    "ErrorCassetteWrite",
    "ErrorFileLimit",
    "ErrorSpendCap",
    "cannot_read",
    "kind_of_error",
    "look_alike",
]

NOT_CANCELLED = "This call was cancelled when it was recorded, and now it is not."


@dataclass(frozen=True, slots=True)
class Difference:
    """The first thing in a request that is not as recorded. Equal ones have one cause."""

    what: str
    diff: str = ""
    cure: str = ""


class ErrorCassetteMiss(ErrorCassette):
    """A request is not in the cassette. The message says what changed, and how to record it.

    `calls` and `cost` estimate that recording, from what the cassette has not played.

    Example:
        with pytest.raises(ErrorCassetteMiss):
            with use_cassette("cassettes/hello.yaml", record="none"):
                agent.run("Something that was never recorded")
    """

    def __init__(self, subject: str, cassette: str, difference: Difference, command: str) -> None:
        super().__init__(subject, cassette, difference, command)
        self.subject = subject
        self.cassette = cassette
        self.difference = difference
        self.command = command
        self.calls = 0
        self.cost: float | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, self.__dict__

    def __str__(self) -> str:
        difference = self.difference
        lines = [f"{self.subject} is not in {self.cassette}", f"  {difference.what}"]
        if difference.diff:
            lines[-1] += ":"
            lines.append(f"    {difference.diff}")
        if difference.cure:
            lines.append(f"  {difference.cure}")
        estimate = f"   ({forecast(self.calls, self.cost)})" if self.calls else ""
        return "\n".join([*lines, f"  If that is intended: {self.command}{estimate}"])


class ErrorFileLimit(ErrorCassette):
    """A file is past a stated limit, as on its size. That is bad input: trying again will not help."""


def kind_of_error(cause: Exception) -> type[ErrorCassette]:
    """The error for a file that was refused."""
    return ErrorFileLimit if isinstance(cause, PastLimit) else ErrorCassette


def cannot_read(path: str | Path, cause: Exception, advice: str) -> ErrorCassette:
    """With no `advice`, the file is sound and is not to be recorded anew: `cause` says what to do."""
    error = kind_of_error(cause)(f"{shown(Path(path))} cannot be read: {cause}.\n  {advice}".rstrip())
    error.is_recordable = bool(advice)
    return error


def look_alike(base: type[Exception], name: str, text: str) -> Exception:
    """An exception that reads like a recorded one, made without the arguments that its class wants."""
    methods = {"__str__": lambda _: text, "__repr__": BaseException.__repr__}
    kind: type[Exception] = type(name, (base,), methods)
    error = kind.__new__(kind)
    error.args = (text,)
    return error
