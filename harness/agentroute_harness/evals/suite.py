"""A suite: a target, its cases, and the gate that they must pass."""

from __future__ import annotations

import os
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from agentroute.agent import Agent
from agentroute.memory.isolation import ErrorSharedMemory, require_copyable
from agentroute.messages import read_messages
from agentroute.models.base import Model
from agentroute.models.resolve import resolve_model

from .cases import Case, check_list, is_chat
from .errors import ErrorSuite
from .outcome import Check
from .user import SimulatedUser, goal_text


@dataclass(frozen=True, kw_only=True)
class Gate:
    """How much worse than its baseline a run may be. None turns a rule off.

    Example:
        Suite("support", target=agent, cases="cases.csv", gate=Gate(max_cost_increase=0.25, samples=3))
    """

    max_broken: int | None = 0
    max_new_failures: int | None = 0
    max_missing: int | None = 0
    alpha: float | None = 0.05
    """How often chance alone may fail an unchanged agent. None turns off the rule on the pass rate."""
    max_cost_increase: float | None = 0.10
    max_turns_increase: float | None = 0.10
    samples: int = 5
    """How many samples of each case a baseline aims to hold."""

    def __post_init__(self) -> None:
        if type(self.samples) is not int or self.samples < 1:
            raise ErrorSuite(f"Gate's samples is a whole number, 1 or more. Got {self.samples!r}.")
        for rule in fields(self):
            value = getattr(self, rule.name)
            if value is not None and not (isinstance(value, int | float) and value >= 0):
                raise ErrorSuite(f"Gate's {rule.name} is a number, 0 or more, or None. Got {value!r}.")
        if self.alpha is not None and self.alpha > 1:
            raise ErrorSuite(f"Gate's alpha is a chance from 0 to 1, such as 0.05. Got {self.alpha!r}.")


@dataclass(eq=False)
class Suite:
    """A target, the cases to run it on, the checks of each outcome, and the gate that guards them.

    Example:
        suite = Suite("capitals", target=agent, cases="capitals.csv", checks=[checks.Contains()])

    Args:
        target: An agent, or a function of the case's input, sync or async.
        cases: A list, or the name of a CSV, Excel, JSONL, JSON or YAML file beside the suite.
        columns: The file's own headings, where they differ from ours, as in {"input": "scenario"}.
        models: Each replaces the model of every agent that the target runs.
        deps: Makes fresh deps from the case, for each attempt at a case that has none of its own.
        user: Talks to the target. Each case's input is then this user's goal.
        variants: Other targets, by name, for `agentroute compare --variant NAME`.
        timeout: Seconds that one attempt at one case may take, or None for no limit.
    """

    name: str
    _: KW_ONLY
    target: Agent[Any] | Callable[..., Any]
    cases: Iterable[Case] | str | os.PathLike[str]
    columns: Mapping[str, str | Sequence[str] | None] | None = None
    checks: Sequence[Check] = ()
    repeats: int = 1
    models: Sequence[str | Model] = ()
    gate: Gate = field(default_factory=Gate)
    deps: Callable[[Case], Any] | None = None
    user: SimulatedUser | None = None
    variants: Mapping[str, Agent[Any] | Callable[..., Any]] = field(default_factory=dict)
    timeout: float | None = 900.0
    file: Path = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.file = _defining_file()
        if not isinstance(self.name, str) or not self.name.strip():
            raise ErrorSuite(f"A suite's name is a string that is not empty. Got {self.name!r}.")
        self._check_target("target", self.target)
        if not isinstance(self.variants, Mapping) or not all(
            isinstance(key, str) and key for key in self.variants
        ):
            raise ErrorSuite(f"Suite {self.name}: variants is a dict of names to targets.")
        for name, variant in self.variants.items():
            self._check_target(f"variant {name}", variant)
        if not isinstance(self.repeats, int) or self.repeats < 1:
            raise ErrorSuite(
                f"Suite {self.name}: repeats is a whole number, 1 or more. Got {self.repeats!r}."
            )
        if not isinstance(self.models, list | tuple):
            raise ErrorSuite(f"Suite {self.name}: models is a list. Got {self.models!r}.")
        if self.user is not None and not isinstance(self.user, SimulatedUser):
            raise ErrorSuite(f"Suite {self.name}: user is a SimulatedUser(model). Got {self.user!r:.80}.")
        if not isinstance(self.gate, Gate):
            raise ErrorSuite(f"Suite {self.name}: gate is a Gate(...). Got {self.gate!r:.80}.")
        if self.timeout is not None and not (isinstance(self.timeout, int | float) and self.timeout > 0):
            raise ErrorSuite(f"Suite {self.name}: timeout is seconds, above 0. Got {self.timeout!r:.80}.")
        self._require_distinct("models", [resolve_model(model).name for model in self.models])
        self.checks = check_list(self.checks)

    @cached_property
    def loaded_cases(self) -> list[Case]:
        if isinstance(self.cases, str | os.PathLike):
            from .datasets import default_judge_model, load_cases

            judge_model = default_judge_model(self.checks, self.target)
            cases = load_cases(self.file.parent / self.cases, self.columns, judge_model)
        elif self.columns:
            raise ErrorSuite(f"Suite {self.name}: columns= is for cases that come from a file.")
        else:
            try:
                cases = list(self.cases)
            except Exception as error:
                raise ErrorSuite(f"Suite {self.name}: making its cases failed: {error!r}") from None
        for case in cases:
            if not isinstance(case, Case):
                raise ErrorSuite(f"Suite {self.name}: each case is a Case(id, input). Got {case!r:.80}.")
            if case.expected is not None and not self._may_compare_expected(case):
                raise ErrorSuite(
                    f"Suite {self.name}: case {case.id} has an expected value, and no check to compare it. "
                    "Add one, such as checks=[checks.Contains()]."
                )
            try:
                self._check_input(case.input)
                for check in (*self.checks, *case.checks):
                    if check_case := getattr(check, "check_case", None):
                        check_case(case)
            except (TypeError, ValueError) as error:
                raise ErrorSuite(f"Suite {self.name}, case {case.id}: {str(error).rstrip('.')}.") from None
        if not cases:
            raise ErrorSuite(f"Suite {self.name} has no cases.")
        self._require_distinct("cases", [case.id for case in cases])
        return cases

    def _may_compare_expected(self, case: Case) -> bool:
        """Checks that are given in code may leave it alone on purpose, as in a suite that only watches cost.

        A row's `max_turns` or `tools` is no such choice: whoever filled in `expected` beside it wants both.
        """
        is_a_row = isinstance(self.cases, str | os.PathLike)
        own = [check for check in case.checks if not (is_a_row and getattr(check, "reads_calls", False))]
        return bool(self.checks or own)

    def _check_target(self, what: str, target: object) -> None:
        if isinstance(target, Agent):
            try:
                require_copyable(target.memory)
            except ErrorSharedMemory as error:
                raise ErrorSuite(f"Suite {self.name}: {error}") from None
        elif not callable(target):
            raise ErrorSuite(f"Suite {self.name}: {what} is an agent or a function. Got {target!r:.80}.")

    def _check_input(self, given: Any) -> None:
        """Raise for an input that could never be run. A function target may take anything."""
        if self.user:
            goal_text(given)
        elif isinstance(self.target, Agent) and is_chat(given):
            roles = [message["role"] for message in read_messages(given)]
            if "user" not in roles or roles[-1] not in ("user", "tool"):
                raise ValueError("its messages must end with the user's turn, for the agent to answer")

    def _require_distinct(self, what: str, names: list[str]) -> None:
        for name, times in Counter(names).most_common(1):
            if times > 1:
                raise ErrorSuite(f"Suite {self.name} has {times} {what} called {name!r}.")


def _defining_file() -> Path:
    """The module that is being imported, even if it has a helper make the suite. Else the caller's file."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    callers = [frame for frame in frames if frame.f_globals.get("__name__") not in (__name__, "dataclasses")]
    module = next((frame for frame in callers if frame.f_code.co_name == "<module>"), callers[0])
    frame = callers[0] if module.f_globals.get("__name__") == "__main__" else module
    return Path(frame.f_globals.get("__file__", "suite.py")).absolute()
