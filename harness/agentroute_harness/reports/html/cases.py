"""The cases as the page's script shows them: words that are ready to read, and numbers only to sort by."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...evals.figures import counted_passes
from ...evals.results import CaseResult, SuiteResult
from ...text import count, money, visible
from ..cases import before_and_now, evidence, telling_sample
from ..wording import NOTHING, number, signed
from .samples import earlier_data, sample_data
from .tabs import Column, Tab

_NOT_LOOKED_UP = "This run was saved without the conversation that the baseline saw."


def tab_data(tab: Tab) -> dict[str, Any]:
    models = [
        {
            "key": visible(column.key),
            "name": visible(column.name),
            "repeats": column.suite.repeats,
            "cases": list(_cases(tab, column)),
        }
        for column in tab.columns
    ]
    return {"name": visible(tab.name), "decision": tab.decision, "models": models}


def _cases(tab: Tab, column: Column) -> Iterator[dict[str, Any]]:
    suite = column.suite
    for case in suite.cases:
        opposite = tab.opposite(case)
        yield {
            "id": visible(case.id),
            "position": case.position,
            "tags": [visible(tag) for tag in case.tags],
            "decision": case.decision,
            "labels": column.labels[case.id],
            "opposite": opposite and visible(opposite.key),
            "tally": counted_passes(case, suite),
            "evidence": list(_evidence(case)),
            "reason": visible(case.reason),
            **_figures(case),
            "input": visible(case.input),
            "expected": case.expected and visible(case.expected),
            "samples": [sample_data(attempt, at, suite.repeats) for at, attempt in enumerate(case.attempts)],
            "telling": telling_sample(case),
            "earlier": earlier_data(case.earlier) if case.earlier and not case.earlier.problem else None,
            "baseline": _baseline(case, suite),
        }


def _figures(case: CaseResult) -> dict[str, list[Any]]:
    """Each is a number to sort by and its text, and may have a change. One case's change gets no colour."""
    if case.decision == "undecided":
        return {name: [None, NOTHING] for name in ("turns", "cost", "change", "seconds")}
    delta = case.cost_delta
    cost_moved = f"{'+' if delta > 0 else '-'}{money(abs(delta))}" if delta else ""
    return {
        "turns": [case.turns, number(case.turns), f"{case.turns_delta:+.3g}" if case.turns_delta else ""],
        "cost": [case.cost, money(case.cost)],
        "change": [delta, cost_moved, signed(case.cost_change)],
        "seconds": [case.seconds, f"{case.seconds:,.1f} s"],
    }


def _evidence(case: CaseResult) -> Iterator[str]:
    """The samples behind the verdict: first of the case as a whole, and then of each check that changed."""
    is_graded = case.decision != "undecided" or case.wanted
    if is_graded and (
        len(case.attempts) > 1 or case.basis == "sampled" or case.change in ("broken", "fixed")
    ):
        yield evidence(case)
    for check in case.changed_checks:
        yield f"{visible(check.name)}: {before_and_now(check.before, check.after)}"
    if case.wanted:
        yield f"the verdict needs {count(case.wanted, 'more sample')}"


def _baseline(case: CaseResult, suite: SuiteResult) -> dict[str, str] | None:
    """What the baseline itself keeps, with the reason if that is all there is to show of a changed case."""
    line = case.baseline
    if line is None:
        return None
    problem = case.earlier.problem if case.earlier else None
    if suite.history is None and case.change in ("broken", "fixed", "noise"):
        problem = _NOT_LOOKED_UP
    figures = f"{number(line.turns)} turn{'' if line.turns == 1 else 's'} · cost {money(line.cost)}"
    return {
        "figures": f"Passed {line.passes} of {line.repeats} · {figures}",
        "tools": visible(line.tools),
        "output": visible(line.output),
        "problem": visible(problem or ""),
    }
