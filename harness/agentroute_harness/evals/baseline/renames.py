"""Finding what a suite or a case was called when its baseline was written."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from ..discovery import find_suites
from ..errors import ErrorSuite
from ..suite import Suite
from .file import BaselineFile, Lines, baseline_path, unclaimed_baselines


def former_baseline(suite: Suite, root: Path) -> Path | None:
    """For a suite with no baseline: one beside it that holds its cases, and that no other suite can claim."""
    folder = baseline_path(suite).parent
    alike = [
        (path, stored)
        for path, stored in unclaimed_baselines([folder], [suite])
        if path.parent == folder and _holds_cases_of(stored, suite)
    ]
    if not alike:
        return None
    try:
        neighbours = [other for other in find_suites([suite.file.parent], root) if other.name != suite.name]
        claimed = {baseline_path(other) for other in neighbours}
        rivals = [other for other in neighbours if not baseline_path(other).exists()]
        free = [
            path
            for path, stored in alike
            if path not in claimed and not any(_holds_cases_of(stored, rival) for rival in rivals)
        ]
    except ErrorSuite:  # The suite that cannot be loaded may be the baseline's owner.
        return None
    return free[0] if len(free) == 1 else None


def former_ids(suite: Suite, lines: Lines) -> dict[str, str]:
    """By new id, the old id of each case whose input and expected value stand under an id that is gone."""
    present = {case.id for case in suite.loaded_cases}
    gone = [(line.fingerprint, case_id) for case_id, line in lines.items() if case_id not in present]
    if not gone:
        return {}
    added = [(case.fingerprint, case.id) for case in suite.loaded_cases if case.id not in lines]
    old_ids, new_ids = _unambiguous(gone), _unambiguous(added)
    return {new_ids[fingerprint]: old_ids[fingerprint] for fingerprint in new_ids if fingerprint in old_ids}


def _holds_cases_of(stored: BaselineFile, suite: Suite) -> bool:
    held = {line.fingerprint for lines in stored.models.values() for line in lines.values()}
    return 2 * len(held & {case.fingerprint for case in suite.loaded_cases}) > len(held)


def _unambiguous(cases: list[tuple[str, str]]) -> dict[str, str]:
    times = Counter(fingerprint for fingerprint, _ in cases)
    return {fingerprint: case_id for fingerprint, case_id in cases if times[fingerprint] == 1}
