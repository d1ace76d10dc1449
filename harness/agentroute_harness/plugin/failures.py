"""What a failing test shows: a miss without library frames, and no secret."""

from __future__ import annotations

from typing import Any

import pytest

from ..cassettes.errors import ErrorCassette
from ..secrets import Scrubber, without_credentials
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


def hide_secrets(report: pytest.TestReport, scrubber: Scrubber | None) -> None:
    """Only known secrets are replaced, since the source code in a traceback is full of look-alikes."""

    def hidden(part: Any) -> Any:
        if isinstance(part, str):
            return without_credentials(scrubber.without_known(part) if scrubber else part)
        if type(part) in (list, tuple):
            return type(part)(map(hidden, part))
        # Changed in place, so that the report keeps its colours, location and summary line.
        if hasattr(part, "toterminal") and hasattr(part, "__dict__"):
            vars(part).update({name: hidden(value) for name, value in vars(part).items()})
        return part

    report.longrepr, report.sections = hidden(report.longrepr), hidden(report.sections)
