"""Finding what a suite or a case was called when its baseline was written."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ..discovery import find_suites
from ..errors import ErrorSuite
from ..suite import Suite
from .file import BaselineFile, Lines, baseline_path, unclaimed_baselines, without_whole_digests


def former_baseline(suite: Suite, root: Path) -> Path | None:
    """For a suite with no baseline: one that holds its cases, and that no other suite can claim.

    It lies beside the suite under another name, or has the suite's name elsewhere in evals/.
    """
    own = baseline_path(suite)
    beside = [each for each in unclaimed_baselines([own.parent], [suite]) if each[0].parent == own.parent]
    left_behind = [
        each for each in unclaimed_baselines([root / "evals"], [suite]) if each[0].name == own.name
    ]
    alike = [(path, stored) for path, stored in left_behind or beside if _holds_cases_of(stored, suite)]
    if not alike:
        return None
    try:
        folders = [suite.file.parent, *(path.parent.parent for path, _ in left_behind)]
        neighbours = [other for other in find_suites(folders, root) if baseline_path(other) != own]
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
    """By new id, the old id of each case whose input and expected value stand under another id in `lines`."""
    now = {case.id: case.fingerprint for case in suite.loaded_cases}
    before = {case_id: line.fingerprint for case_id, line in lines.items()}
    if before.items() <= now.items():
        return {}
    old_groups = _ids_by_fingerprint(before)
    found: dict[str, str] = {}
    for fingerprint, new in _ids_by_fingerprint(now).items():
        old = old_groups.get(fingerprint, set())
        has_shifted = any(case_id in before and case_id in now for case_id in old ^ new)
        if has_shifted and len(old) == len(new):
            # Cases with one input are told apart by their order, which inserting a row does not change.
            found.update(zip(_in_numbered_order(new), _in_numbered_order(old), strict=True))
        elif len(old - new) == len(new - old) == 1:
            found.update(zip(new - old, old - new, strict=True))
    return {new_id: old_id for new_id, old_id in found.items() if new_id != old_id}


def under_new_ids(lines: Lines, old_ids: dict[str, str]) -> Lines:
    """`lines`, with each that `former_ids` found under its new id.

    The line of a removed case whose id another has taken becomes "former ID", so that it counts as missing.
    """
    new_ids = {old_id: new_id for new_id, old_id in old_ids.items()}
    return {
        new_ids.get(case_id, f"former {case_id}" if case_id in old_ids else case_id): line
        for case_id, line in lines.items()
    }


def _holds_cases_of(stored: BaselineFile, suite: Suite) -> bool:
    stored = without_whole_digests(stored, suite)
    held = {line.fingerprint for lines in stored.models.values() for line in lines.values()}
    return 2 * len(held & {case.fingerprint for case in suite.loaded_cases}) > len(held)


def _ids_by_fingerprint(fingerprints: dict[str, str]) -> dict[str, set[str]]:
    groups = defaultdict(set)
    for case_id, fingerprint in fingerprints.items():
        groups[fingerprint].add(case_id)
    return groups


def _in_numbered_order(ids: Iterable[str]) -> list[str]:
    """Sorted so that "row-9" comes before "row-10"."""
    return sorted(ids, key=lambda case_id: re.sub(r"\d+", lambda number: number[0].zfill(20), case_id))
