"""The committed record of how each case did, in `baselines/` beside its suite."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from agentroute.models.resolve import resolve_model
from agentroute.schema import describe_problems

from ..files import replace_file, safe_name, shown, source_folders
from ..text import one_line
from .errors import ErrorSuite
from .results import BaselineCase, CaseResult, SuiteResult
from .suite import Gate, Suite

FORMAT = 1
OWN_MODELS = "default"
"""The section for runs in which the agents keep their own models, whichever those are."""

_OUTPUT_CHARS = 160
_TOOLS_CHARS = 400

Baseline = dict[str, dict[str, BaselineCase]]
"""By model, then by case id."""


@dataclass
class BaselineFile:
    format: int = FORMAT
    own: list[str] = field(default_factory=list)
    """The sections of the suite's own models, as opposed to those tried with --model."""
    models: Baseline = field(default_factory=dict)


def baseline_path(suite: Suite) -> Path:
    return suite.file.parent / "baselines" / f"{safe_name(suite.name)}.json"


def read_baseline(suite: Suite) -> BaselineFile:
    return _read(baseline_path(suite))


def abandoned_baselines(paths: Iterable[Path], suites: Iterable[Suite]) -> dict[Path, SuiteResult]:
    """The baselines in the folders `paths` that none of `suites` claims."""
    claimed = {baseline_path(suite).resolve() for suite in suites}
    abandoned = {}
    for folder in (
        folder for path in paths for folder, _ in source_folders(path) if folder.name == "baselines"
    ):
        for file in sorted(folder.glob("*.json")):
            with suppress(ErrorSuite):  # It may be a file of the user's own.
                if file.resolve() not in claimed and (sections := list(_read(file).models.values())):
                    abandoned[file] = SuiteResult(file.stem, None, 1, Gate(), sections[0], 0, [])
    return abandoned


def _read(path: Path) -> BaselineFile:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if "\n<<<<<<<" in f"\n{text}":
            raise ValueError("it has merge conflict markers")
        data = json.loads(text)
        if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
            raise ValueError(f"it has format {data['format']}, and this version reads up to {FORMAT}")
        if isinstance(data, dict) and not {"format", "models"} <= data.keys():
            raise ValueError("it is not a baseline")
        stored = _validate(data)
        for case_id, case in (entry for cases in stored.models.values() for entry in cases.items()):
            if not (0 <= case.passes <= case.repeats > 0 and math.isfinite(case.turns + (case.cost or 0))):
                raise ValueError(f"the figures of case {case_id} are impossible")
        return stored
    except FileNotFoundError:
        return BaselineFile()
    except (OSError, ValueError, RecursionError) as error:
        cause = describe_problems(error) if isinstance(error, ValidationError) else error
        raise ErrorSuite(
            f"{shown(path)} cannot be read: {cause}. Restore it from git, or delete it and run with --accept."
        ) from None


def accept(suite: Suite, results: list[SuiteResult], superseded: Iterable[str | None]) -> Path:
    """Write `results` as the baseline. Other models' sections stay, as do other cases after a partial run."""
    stored = read_baseline(suite)
    baseline = stored.models
    for model in superseded:
        baseline.pop(model or "", None)
    for result in results:
        key = result.model or OWN_MODELS
        kept = (result.baseline or {}) if result.is_partial else {}
        baseline[key] = dict(sorted((kept | {case.id: _entry(case) for case in result.cases}).items()))
    declared = [resolve_model(model).name for model in suite.models] or [OWN_MODELS]
    own = [key for key in dict.fromkeys([*declared, *stored.own]) if key in baseline]
    path = baseline_path(suite)
    document = asdict(BaselineFile(FORMAT, own, dict(sorted(baseline.items()))))
    replace_file(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n")
    return path


def _entry(case: CaseResult) -> BaselineCase:
    first = case.attempts[0]
    output = one_line(first.error or first.output or "", _OUTPUT_CHARS)
    tools = one_line(case.tools, _TOOLS_CHARS)
    return BaselineCase(
        case.fingerprint, case.passes, len(case.attempts), case.turns, case.cost, tools, output
    )


_validate = TypeAdapter(BaselineFile).validate_python
