"""`scripts`: the Hypothesis strategy for what a model might do with an agent."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from hypothesis import strategies as st
from hypothesis.control import cleanup, current_build_context
from pydantic_core import to_jsonable_python

from agentroute import intercept
from agentroute.agent import Agent
from agentroute.blocking import run_blocking
from agentroute.models.base import ToolSchema
from agentroute.tools import Tool

from ..calls import current
from .block import refuse_http
from .conversations import conversations
from .generated import GeneratedScript
from .schemas import Values
from .stand_ins import names_in, toolset_stand_ins

__tracebackhide__ = True


def scripts(
    *agents: Agent[Any],
    values: Mapping[str, Sequence[Any] | Values] | None = None,
    stand_ins: Mapping[str, Any] | None = None,
    real: Iterable[str] = (),
    max_calls: int = 8,
    runs: int = 1,
    malformed: bool = True,
) -> st.SearchStrategy[GeneratedScript]:
    """Scripts for `agents` and their sub-agents. Use each as `with script:` around the runs.

    Example:
        @given(script=scripts(support, values={"order_id": [101, 999]}))
        def test_never_crashes(script):
            with script:
                support.run("I want my money back.")

    Args:
        values: A list or a strategy for a parameter or field, under "name" or "tool.name".
        stand_ins: By tool name, a result or a function to run in its place.
        real: The `recorded=True`, approval-needing and toolset tools that may really run.
        max_calls: The most tool calls in one run.
        runs: How many runs of one agent may differ from each other.
        malformed: Whether to send bad arguments, unknown tools and misshapen answers too.
    """
    if not agents or not all(isinstance(agent, Agent) for agent in agents):
        raise TypeError("scripts() takes one agent or more, as in scripts(agent).")
    if max_calls < 0 or runs < 1:
        raise ValueError(f"max_calls must be 0 or more, and runs 1 or more. Got {max_calls} and {runs}.")
    given, allowed = dict(stand_ins or {}), names_in(real)
    choices = _Choices(values or {})

    def build() -> st.SearchStrategy[GeneratedScript]:
        intercept.active()  # Under pytest this opens the cassette, which would eat into a deadline.
        listings: dict[str, list[ToolSchema]] = {}
        by_agent, names = {}, set()
        for agent in _with_sub_agents(agents):
            tools = list(_tools(agent, given, listings))
            names |= {tool.name for tool in tools} | {entry.name for entry in agent.tool_entries()}
            one = conversations(agent, tools, choices.find, max_calls=max_calls, malformed=malformed)
            by_agent[agent.name] = st.lists(one, min_size=1, max_size=runs)
        _require_known("stand_ins and real", [*given, *allowed], names)
        _require_known("values", choices.strategies, choices.names_asked_for)

        @st.composite
        def script(draw: st.DrawFn) -> GeneratedScript:
            refuse_http(current.runners_cassette())
            with _without_remarks_on_parts():
                drawn = {name: draw(strategy) for name, strategy in by_agent.items()}
            made = GeneratedScript(drawn, listings, given, allowed)
            cleanup(made.stop_awaiting)
            current.awaited_scripts.append(made)
            return made

        return script()

    # Put off until the test runs, so that collecting it contacts no toolset.
    return st.deferred(build)


@contextmanager
def _without_remarks_on_parts() -> Iterator[None]:
    """A script's parts are not printed, so Hypothesis must not remark on which of them can vary."""
    parts: set[int] = getattr(current_build_context().data, "arg_spans", set())
    earlier = parts.copy()
    yield
    parts &= earlier


class _Choices:
    """The test's own `values=`, as strategies. It notes the names that it is asked for, to catch a slip."""

    def __init__(self, values: Mapping[str, Sequence[Any] | Values]) -> None:
        self.strategies: dict[str, Values] = {}
        self.names_asked_for: set[str] = set()
        for name, given in values.items():
            if not isinstance(given, st.SearchStrategy):
                if isinstance(given, str) or not isinstance(given, Sequence) or not given:
                    raise TypeError(f"values[{name!r}] is a list of values or a strategy. Got {given!r:.80}.")
                given = st.sampled_from(given)
            self.strategies[name] = given.map(to_jsonable_python)

    def find(self, tool: str, parameter: str) -> Values | None:
        qualified = f"{tool}.{parameter}"
        self.names_asked_for |= {parameter, qualified}
        return self.strategies.get(qualified, self.strategies.get(parameter))


def _require_known(option: str, given: Iterable[str], known: set[str]) -> None:
    for name in given:
        if name not in known:
            raise ValueError(
                f"{name!r} is not a name that {option} can take. There are: {', '.join(sorted(known))}."
            )


def _with_sub_agents(agents: Sequence[Agent[Any]]) -> list[Agent[Any]]:
    """`agents`, and each that one of their tools names in its code, as `as_tool` does."""
    found = list(dict.fromkeys(agents))
    for agent in found:  # Grows as it is walked.
        for entry in agent.tool_entries():
            if isinstance(entry, Tool):
                with suppress(TypeError, ValueError):  # Not every callable has code to look into.
                    names = inspect.getclosurevars(inspect.unwrap(entry.function))
                    # Sorted, because the order of names in code is not the same in every process.
                    for _, value in sorted({**names.globals, **names.nonlocals}.items()):
                        if isinstance(value, Agent) and value not in found:
                            found.append(value)
    if len({agent.name for agent in found}) < len(found):
        raise ValueError(
            f"Scripts go by name, so each agent needs its own: {', '.join(agent.name for agent in found)}."
        )
    return found


def _tools(
    agent: Agent[Any], stand_ins: Mapping[str, Any], listings: dict[str, list[ToolSchema]]
) -> Iterator[Tool[..., Any]]:
    for entry in agent.tool_entries():
        if isinstance(entry, Tool):
            yield entry
            continue
        if (tools := toolset_stand_ins(stand_ins, entry.name)) is not None:
            listings[entry.name] = [tool.schema for tool in tools]
        elif entry.name not in listings:
            listings[entry.name] = run_blocking(entry.list_tools)
        yield from map(entry.make_tool, entry.select(listings[entry.name]))
