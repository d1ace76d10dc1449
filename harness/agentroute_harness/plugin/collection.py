"""Collecting eval suites, when pytest is pointed at them."""

from __future__ import annotations

from pathlib import Path

import pytest

from ..files import read_bytes
from .runner import PytestRunner


class SuiteCollection:
    def __init__(self, runner: PytestRunner) -> None:
        self._runner = runner

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if (
            file_path.suffix != ".py"
            or file_path.name == "conftest.py"
            or not _is_asked_for(file_path, parent.session)
        ):
            return None

        from ..evals.discovery import may_hold_suites
        from .suite_items import SuiteFile

        return (
            SuiteFile.from_parent(parent, path=file_path, runner=self._runner)
            if may_hold_suites(file_path)
            else None
        )


def _is_asked_for(file: Path, session: pytest.Session) -> bool:
    """Only inside an `evals` folder that was named, so that a bare `pytest --record` pays for no suite."""
    if "evals" not in file.parts:
        return (
            not file.name.startswith("test_") and session.isinitpath(file) and b"Suite(" in read_bytes(file)
        )
    root = session.config.rootpath
    return any(
        session.isinitpath(path)
        and "evals" in (path.relative_to(root) if path.is_relative_to(root) else path).parts
        for path in (file, *file.parents)
    )
