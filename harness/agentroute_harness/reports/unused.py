"""The words for a dataset's columns that nothing read. Each renderer has to escape them."""

from __future__ import annotations

from ..evals.results import RunResult, SuiteResult
from ..evals.row_data import looks_like_a_check
from ..text import one_line

_MOST_SUITES = 3


def unenforced(suite: SuiteResult) -> str:
    """A warning about the unused columns whose names suggest a check. Empty when there is none."""
    names = [name for name in suite.unused_columns if looks_like_a_check(name)]
    if not names:
        return ""
    return (
        f"NOT CHECKED in {one_line(suite.name, 60)}: no check reads {one_line(', '.join(names), 120)}. Map a "
        "column to a check with Suite(columns=...), read it from outcome.case.data, "
        "or begin its heading with #."
    )


def suite_lines(suite: SuiteResult) -> list[str]:
    names = ", ".join(name for name in suite.unused_columns if not looks_like_a_check(name))
    unused = f"Unused columns in {one_line(suite.name, 60)}: {one_line(names, 120)}." if names else ""
    return [line for line in (unenforced(suite), unused) if line]


def run_lines(run: RunResult) -> list[str]:
    """For the top of a report: the lines of a few suites, those with a warning first."""
    suites = {suite.name: suite for suite in run.suites if suite.unused_columns}
    ordered = sorted(suites.values(), key=lambda suite: not unenforced(suite))
    lines = [line for suite in ordered[:_MOST_SUITES] for line in suite_lines(suite)]
    if rest := len(ordered[_MOST_SUITES:]):
        lines.append(f"More suites have unused columns: {rest}. The JSON report names them.")
    return lines
