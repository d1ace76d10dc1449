"""The report for a spreadsheet: CSV, with a row for each case on each model."""

from __future__ import annotations

import csv
import io
import re

from ..evals.results import CaseResult, RunResult, SuiteResult
from ..text import visible
from .cases import telling_sample
from .changes import labels

HEADINGS = (
    *("suite", "model", "id", "tags", "decision", "labels", "passes", "samples"),
    *("baseline_passes", "baseline_samples", "turns", "cost", "cost_delta", "seconds"),
    *("reason", "input", "expected", "output", "tools"),
)
_LONGEST_CELL = 32_000  # Excel's limit is 32,767 characters.
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\n]")  # The last four signs are full-width.

_Cell = str | float | None


def render_csv(run: RunResult) -> str:
    text = io.StringIO()
    text.write("\ufeff")  # Without this mark, Excel does not read the file as UTF-8.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(HEADINGS)
    for suite in run.suites:
        labelled = labels(suite)
        for case in suite.cases:
            row = _row(suite, case, labelled.get(case.id, []))
            writer.writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()


def _row(suite: SuiteResult, case: CaseResult, case_labels: list[str]) -> list[_Cell]:
    line, sample = case.baseline, case.attempts[telling_sample(case)]
    amounts: list[_Cell] = [case.turns, case.cost, case.cost_delta, case.seconds]
    return [
        *(suite.name, suite.model, case.id, ", ".join(case.tags), case.decision, ", ".join(case_labels)),
        *(case.passes, len(case.attempts)),
        *((line.passes, line.repeats) if line else (None, None)),
        *([None] * len(amounts) if case.decision == "undecided" else amounts),
        *(case.reason, case.input, case.expected, sample.output, sample.tools),
    ]


def _as_text(text: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running the text as a formula."""
    text = visible(text)
    if len(text) > _LONGEST_CELL:
        text = f"{text[:_LONGEST_CELL]}…"
    return f"'{text}" if _FORMULA.match(text) else text
