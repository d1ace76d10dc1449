"""What a failing test shows: a miss without library frames."""

from __future__ import annotations

import pytest

from ..cassettes.errors import ErrorCassette
from .scopes import CassetteScope


def amend_report(report: pytest.TestReport, call: pytest.CallInfo[None], scope: CassetteScope) -> None:
    """Make a cassette's error the test's failure, whether the test raised it, caught it or never saw it."""
    raised = call.excinfo.value if call.excinfo else None
    problem = raised if isinstance(raised, ErrorCassette) else None
    if scope.opened and not scope.has_reported_problem:
        session = scope.opened.session
        # An outage may be made good until the test's body ends, and one that it raised speaks for itself.
        is_over = call.when != "setup" and not scope.is_in_test_body
        counts_outage = is_over and not (scope.has_failed or report.failed)
        problem = (session.error() if counts_outage else session.first_problem()) or problem
    if problem:
        scope.has_reported_problem = True
        report.outcome, report.longrepr = "failed", f"{type(problem).__name__}: {problem}"
        vars(report).pop("wasxfail", None)
