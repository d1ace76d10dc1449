"""Cassettes of eval cases that no longer exist."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

from ..cassettes.files.owners import EVAL_OWNER, Owners
from ..config import Config
from ..files import safe_name
from .baseline.file import baseline_path, read_baseline
from .discovery import python_files, suites_in
from .job import CASSETTE_FOLDER, interim_name
from .strays import no_stray_calls


def unused_eval_cassettes(config: Config, owners: Owners) -> Iterator[Path]:
    """Those whose case has left both its suite in evals/ and its baseline.

    Other models and repeats are kept, since a flag may ask for them, and so are the cassettes of a suite
    that is not found, since it may live elsewhere.
    """
    recorded = {path: owner for path, owner in owners.by_cassette.items() if owner.startswith(EVAL_OWNER)}
    if not recorded or not (config.root / "evals").is_dir():
        return
    in_use: dict[Path, set[str]] = {}
    with no_stray_calls(config), redirect_stdout(sys.stderr):
        for file in python_files(config.root / "evals"):
            for suite in suites_in(file, config.root):
                accepted = [
                    case_id
                    for cases in read_baseline(baseline_path(suite)).models.values()
                    for case_id in cases
                ]
                names = map(safe_name, [*accepted, *(case.id for case in suite.loaded_cases)])
                folder = config.cassettes / CASSETTE_FOLDER / safe_name(suite.name)
                in_use.setdefault(folder, set()).update(names, map(interim_name, suite.loaded_cases))
    for path in recorded:
        names_in_use = in_use.get(path.parent.parent)
        if names_in_use and path.stem.partition("+")[0] not in names_in_use and not owners.is_named(path):
            yield path
