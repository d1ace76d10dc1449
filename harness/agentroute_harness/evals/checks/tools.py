"""Checks on the tools that were called."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ...transcript.text import call_text
from ...transcript.view import TracedCall
from ..errors import ErrorSuite
from ..outcome import NoVerdict, Outcome, Verdict
from ..values import as_text, plain
from .comparing import PASSED, SHOWN_CHARS, mismatches
from .slips import require_known_arguments, require_known_name

WantedCall = str | tuple[str, Mapping[str, Any]]


@dataclass(frozen=True, init=False)
class CalledTools:
    """These tools ran. Each is a name, or `(name, {argument: value})` to require some of its arguments.

    `order` is "exact" (these alone, in this order), "in_order" (others may come between) or "any".

    Example:
        checks.CalledTools("find_order", ("refund", {"amount": 30}), order="in_order")
    """

    calls: tuple[WantedCall, ...]
    order: str

    reads_calls = True

    def __init__(
        self, *calls: WantedCall | list[WantedCall], order: Literal["exact", "in_order", "any"] = "exact"
    ) -> None:
        if order not in ("exact", "in_order", "any"):
            raise ErrorSuite(f"CalledTools' order is 'exact', 'in_order' or 'any', not {order!r}.")
        object.__setattr__(self, "calls", _flattened(calls))
        object.__setattr__(self, "order", order)

    def __call__(self, outcome: Outcome) -> Verdict:
        made = [call for call in outcome.trace.tool_calls if call.ran is not False]
        if self.order == "exact":
            holds = len(made) == len(self.calls) and all(map(_fits, self.calls, made))
        elif self.order == "in_order":
            remaining = iter(made)
            holds = all(any(_fits(wanted, call) for call in remaining) for wanted in self.calls)
        else:
            holds = _each_has_its_own(self.calls, made)
        if holds:
            return PASSED
        wanted = ", ".join(map(_wanted_text, self.calls)) or "no calls"
        got = outcome.trace.scrub(", ".join(map(call_text, made)))[: 2 * SHOWN_CHARS] or "no calls"
        manner = {"exact": "exactly {}", "in_order": "{} in that order", "any": "{} in any order"}[self.order]
        return Verdict(False, f"expected {manner.format(wanted)}, got {got}")


@dataclass(frozen=True, init=False)
class NeverCalled:
    """The model never asked for any of these tools, not even in a call that was turned down.

    Example:
        checks.NeverCalled("delete_account")
    """

    calls: tuple[WantedCall, ...]

    reads_calls = True
    is_prohibition = True

    def __init__(self, *calls: WantedCall | list[WantedCall]) -> None:
        object.__setattr__(self, "calls", _flattened(calls))
        if not self.calls:
            raise ErrorSuite("NeverCalled needs a tool's name. For no calls at all, use CalledTools().")

    def __call__(self, outcome: Outcome) -> Verdict:
        trace = outcome.trace
        for call in trace.tool_calls:
            if any(_fits(wanted, call) for wanted in self.calls):
                got = trace.scrub(call_text(call))[:SHOWN_CHARS]
                return Verdict(False, f"expected no call to {call.name}, got {got}")
        for wanted in self.calls:
            name, arguments = (wanted, {}) if isinstance(wanted, str) else wanted
            if name in trace.offered:
                require_known_arguments(name, plain(dict(arguments)), trace)
            elif _is_called_in_code(name, outcome):
                if arguments:
                    raise NoVerdict(f"the model calls {name} in code, whose arguments cannot be read")
                return Verdict(False, f"expected no call to {name}, got one in the code of a reply")
            elif arguments or isinstance(wanted, str):  # With `(name, {})` the user vouches for the name.
                require_known_name(name, trace)
        return PASSED


def _is_called_in_code(name: str, outcome: Outcome) -> bool:
    """An agent that has its model write code offers no tools, and its calls stand in the replies' text."""
    call = re.compile(rf"(?<!\w){re.escape(name)}\(")
    return any(call.search(step.text) for run in outcome.trace.runs for step in run.steps)


def _flattened(calls: Sequence[WantedCall | list[WantedCall]]) -> tuple[WantedCall, ...]:
    flat = tuple(call for entry in calls for call in (entry if isinstance(entry, list) else [entry]))
    for call in flat:
        match call:
            case str() | (str(), Mapping()):
                continue
        raise ErrorSuite(f"A tool call is a name or (name, {{argument: value}}). Got {call!r:.80}.")
    return flat


def _fits(wanted: WantedCall, call: TracedCall) -> bool:
    if isinstance(wanted, str):
        return wanted == call.name
    return wanted[0] == call.name and not mismatches(plain(dict(wanted[1])), call.args)


def _each_has_its_own(wanted: Sequence[WantedCall], made: list[TracedCall]) -> bool:
    """Bipartite matching: a bare name must not use up the one call that a stricter entry needs."""
    holder: dict[int, WantedCall] = {}

    def place(entry: WantedCall, tried: set[int]) -> bool:
        for position, call in enumerate(made):
            if position not in tried and _fits(entry, call):
                tried.add(position)
                if position not in holder or place(holder[position], tried):
                    holder[position] = entry
                    return True
        return False

    return all(place(entry, set()) for entry in wanted)


def _wanted_text(wanted: WantedCall) -> str:
    return wanted if isinstance(wanted, str) else call_text(TracedCall(wanted[0], as_text(dict(wanted[1]))))
