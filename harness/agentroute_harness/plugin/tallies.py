"""A cassette's result as plain values, which can travel from an xdist worker on a test's report."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from agentroute.usage import Usage

from ..cassettes.causes import Cause
from ..cassettes.errors import ErrorCassetteMiss, ErrorCassetteWrite
from ..cassettes.policy import CassetteResult


def tally_of(result: CassetteResult, test: str) -> dict[str, Any]:
    error = result.error
    return {
        "path": str(result.path),
        "replayed": result.replayed,
        "recorded": result.spent.model_calls,
        "spent": asdict(result.spent),
        "unplayed": result.unplayed,
        "is_cut_short": result.was_recording and error is not None,
        "write_failure": str(error) if isinstance(error, ErrorCassetteWrite) else None,
        "has_lost_reply": isinstance(error, ErrorCassetteWrite) and error.has_lost_reply,
        "cause": asdict(Cause.of(error, test)) if isinstance(error, ErrorCassetteMiss) else None,
    }


def tally_of_forks(spent: Usage) -> dict[str, Any]:
    """Of a forked process's cassette, only the spending is known."""
    return tally_of(CassetteResult(Path(), True, False, None, None, 0, spent, 0, None), "")
