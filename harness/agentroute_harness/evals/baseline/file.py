"""Reading and writing `baselines/<suite>.json`, which lies beside its suite."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from agentroute.json_text import load_json, readable_json
from agentroute.schema import describe_problems

from ...conflicts import conflict_sides, first_conflict_line
from ...files import LfsPointer, read_text, replace_file, safe_name, shown, source_folders
from ..errors import ErrorSuite
from ..suite import Suite
from .entry import BaselineCase

FORMAT = 2
FOLDER = "baselines"
OWN_MODELS = "default"
"""The section for runs in which the agents keep their own models, whichever those are."""

Lines = dict[str, BaselineCase]
"""One section of a baseline, by case id."""


@dataclass
class BaselineFile:
    """A suite's baseline, with a section for each model. It is empty when there is no file."""

    format: int = FORMAT
    own: list[str] = field(default_factory=list)
    """The sections of the suite's own models, as opposed to those tried with --model."""
    models: dict[str, Lines] = field(default_factory=dict)


def baseline_path(suite: Suite) -> Path:
    return suite.file.parent / FOLDER / f"{safe_name(suite.name)}.json"


def read_baseline(path: Path, *, mend: bool = False) -> BaselineFile:
    """With `mend`, a file with merge conflict markers is read as the union of its two sides."""
    try:
        text = read_text(path)
        if line := first_conflict_line(text):
            if mend:
                return _union(*map(parse_baseline, conflict_sides(text)))
            raise ErrorSuite(
                f"{shown(path)} cannot be read: it has merge conflict markers, from line {line}.\n"
                "  To gate the merged agent on both sides: agentroute eval --record\n"
                "  Then, to mend the file: agentroute eval --accept"
            )
        return parse_baseline(text)
    except FileNotFoundError:
        return BaselineFile()
    except ErrorSuite:
        raise
    except LfsPointer as error:
        raise ErrorSuite(f"{shown(path)} cannot be read: {error}.") from None
    except (OSError, ValueError) as error:
        raise ErrorSuite(
            f"{shown(path)} cannot be read: {error}. Restore it from git, or delete it and run with --accept."
        ) from None


def without_whole_digests(stored: BaselineFile, suite: Suite) -> BaselineFile:
    """`stored`, changed so that a case with a password has its fingerprint. Format 1 had its whole digest."""
    fingerprints = {case.whole_digest: case.fingerprint for case in suite.loaded_cases}
    for lines in stored.models.values():
        for line in lines.values():
            line.fingerprint = fingerprints.get(line.fingerprint, line.fingerprint)
    return stored


def has_conflict(path: Path) -> bool:
    """Whether there is a baseline at `path` with merge conflict markers."""
    return path.exists() and bool(first_conflict_line(read_text(path)))


def parse_baseline(text: str) -> BaselineFile:
    """Raises ValueError, with the cause, unless `text` is a baseline of this format or an earlier one."""
    try:
        data = load_json(text)
        if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
            raise ValueError(f"it has format {data['format']}, and this version reads up to {FORMAT}")
        if isinstance(data, dict) and not {"format", "models"} <= data.keys():
            raise ValueError("it is not a baseline")
        stored = _adapter().validate_python(data)
    except ValidationError as error:
        raise ValueError(describe_problems(error)) from None
    for lines in stored.models.values():
        for case_id, line in lines.items():
            if not line.is_possible:
                raise ValueError(f"the figures of case {case_id} are impossible")
    return stored


def write_baseline(path: Path, stored: BaselineFile) -> None:
    """One line a case, in the order of their ids, so that git diffs and merges case by case."""
    sections = []
    for model, lines in sorted(_adapter().dump_python(stored, exclude_defaults=True)["models"].items()):
        cases = ",\n".join(
            f"      {readable_json(case_id)}: {readable_json(lines[case_id])}" for case_id in sorted(lines)
        )
        sections.append(f"    {readable_json(model)}: {{\n{cases}\n    }}")
    models = ",\n".join(sections)
    head = f'  "format": {FORMAT},\n  "own": {readable_json(stored.own)}'
    replace_file(path, f'{{\n{head},\n  "models": {{\n{models}\n  }}\n}}\n')


def unclaimed_baselines(
    paths: Iterable[Path], suites: Iterable[Suite]
) -> Iterator[tuple[Path, BaselineFile]]:
    """The baselines under the folders `paths` that belong to none of `suites`."""
    claimed = {baseline_path(suite).resolve() for suite in suites}
    folders = [folder for path in paths for folder, _ in source_folders(path) if folder.name == FOLDER]
    for file in sorted(file for folder in folders for file in folder.glob("*.json")):
        with suppress(ErrorSuite):  # It may be a file of the user's own.
            if file.resolve() not in claimed and (stored := read_baseline(file, mend=True)).models:
                yield file, stored


def _union(ours: BaselineFile, theirs: BaselineFile) -> BaselineFile:
    """Where both have a case, the better record is kept, so that a merge hides no regression."""
    for model, lines in theirs.models.items():
        kept = ours.models.setdefault(model, {})
        for case_id, line in lines.items():
            kept[case_id] = max(kept.get(case_id, line), line, key=lambda side: (side.rate, side.repeats))
    ours.own = list(dict.fromkeys([*ours.own, *theirs.own]))
    return ours


@cache
def _adapter() -> TypeAdapter[BaselineFile]:
    return TypeAdapter(BaselineFile)
