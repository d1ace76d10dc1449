"""Finding the recordings of a suite or a case that has a new name or number, which no baseline tells of."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from ..cassettes.files.layout import replaced_copy_of
from ..cassettes.files.mending import read_to_take_over, refuse_if_out_of_reach
from ..cassettes.files.owners import EVAL_OWNER, read_owner
from ..cassettes.policy import Fits
from ..config import Config
from ..files import safe_name, source_texts
from ..transcript.contents import every_run
from ..transcript.model import Transcript
from .job import Job
from .suite import Suite
from .values import plain

_MOST_SEARCHES_IN_VAIN = 50
"""After so many cases in a row have found nothing, an edit has most likely outdated every recording."""
_SUITE_NAME = re.compile(rb"""\bSuite\(\s*(?:name\s*=\s*)?(?:(["'])([^"'\n]*)\1\s*[,)])?""")

_by_suite: WeakKeyDictionary[Suite, dict[Path, _Leftovers]] = WeakKeyDictionary()


def predecessor_of(job: Job, config: Config, fits: Fits) -> Transcript | None:
    """A recording that `fits`, of the same sample and setup, which was made under another name."""
    path = job.cassette(config.cassettes)
    folders = _by_suite.setdefault(job.suite, {})
    if path.parent not in folders:
        inputs = {safe_name(case.id): case.input for case in job.suite.loaded_cases}
        folders[path.parent] = _Leftovers(path.parent, inputs, config.root)
    with suppress(OSError):  # The file is about to be replaced, and may fit a case that has yet to run.
        shutil.copyfile(path, replaced_copy_of(path))
    return folders[path.parent].take(path, job.case.input, fits)


class _Leftovers:
    """The cassettes that the cases of one folder may take over. Each is given to one case, as a copy.

    They are in that folder, or belong to a suite that no source file makes. `inputs` has the input of each of
    the suite's cases, by its file's name.
    """

    def __init__(self, folder: Path, inputs: dict[str, object], root: Path) -> None:
        self._folder, self._inputs, self._root = folder, inputs, root
        self._transcript = cache(read_to_take_over)
        # Read before the copies are listed, so that a file which is replaced meanwhile is in one of the two.
        own = sorted(folder.glob("*.yaml"))
        paths = [path for path in own if self._transcript(path)]
        self._unreadable = [path for path in own if not self._transcript(path)]
        copies = replaced_copy_of(folder / "*.yaml")
        paths += [path for path in sorted(copies.parent.glob(copies.name)) if self._transcript(path)]
        for other in sorted(folder.parent.parent.glob("*")):
            theirs = sorted((other / folder.name).glob("*.yaml")) if other != folder.parent else []
            if theirs and self._is_suite_gone(theirs[0]):
                paths += theirs
                self._unreadable += (path for path in theirs if not self._transcript(path))
        self._paths = dict.fromkeys(paths)
        self._searches_in_vain = 0

    def take(self, path: Path, given: object, fits: Fits) -> Transcript | None:
        """For the cassette at `path`, of a case whose input is `given`."""
        sample, has_file = _name_and_sample(path)[1], path.exists()
        for other in self._candidates(path.name, given):
            name, other_sample = _name_and_sample(other)
            transcript = self._transcript(other) if other in self._paths and other_sample == sample else None
            if not transcript:
                continue
            # Two cases may make the same request, and must not then share a sample. So a file in use is
            # given up only for one whose prompts show that it was recorded for this input.
            is_in_use = name in self._inputs and other.is_relative_to(self._folder)
            rival = self._inputs[name] if is_in_use else ""
            if (is_in_use or has_file) and not _is_rather_of(given, rival, transcript):
                continue
            if fits(transcript) and self._paths.pop(other, False) is None:
                self._searches_in_vain = 0
                return transcript
        self._searches_in_vain += 1
        if not has_file:
            refuse_if_out_of_reach(other for other in self._unreadable if self._may_have_been(other, path))
        return None

    def _may_have_been(self, other: Path, path: Path) -> bool:
        """Whether `other` may be the cassette at `path` under an earlier name, going by the names alone."""
        (name, sample), (own_name, own_sample) = _name_and_sample(other), _name_and_sample(path)
        is_in_use = name in self._inputs and other.parent == self._folder
        is_renumbered = re.sub(r"\d+", "", name) == re.sub(r"\d+", "", own_name)
        return sample == own_sample and (is_renumbered or not is_in_use)

    def _candidates(self, name: str, given: object) -> Iterator[Path]:
        """Likely ones first, which spares a large suite the matching of each case with every file."""
        yield from self._by_name.get(name, ())
        if isinstance(given, str):
            yield from self._by_prompt.get(given, ())
        if self._searches_in_vain < _MOST_SEARCHES_IN_VAIN:
            yield from list(self._paths)

    @cached_property
    def _by_name(self) -> dict[str | None, list[Path]]:
        return self._grouped(lambda path: path.name)

    @cached_property
    def _by_prompt(self) -> dict[str | None, list[Path]]:
        return self._grouped(self._prompt_of)

    def _grouped(self, key: Callable[[Path], str | None]) -> dict[str | None, list[Path]]:
        groups: dict[str | None, list[Path]] = {}
        for path in list(self._paths):
            groups.setdefault(key(path), []).append(path)
        return groups

    def _is_suite_gone(self, cassette: Path) -> bool:
        # A Git LFS pointer names no owner.
        owner = read_owner(cassette) or cassette.parent.parent.name.partition("~")[0]
        name = owner.removeprefix(EVAL_OWNER).partition(": ")[0]
        return not any(_may_make_suite(source, name.encode()) for source in self._sources)

    @cached_property
    def _sources(self) -> list[bytes]:
        """The project's files that make a suite."""
        return [source for source in source_texts(self._root) if b"Suite" in source]

    def _prompt_of(self, path: Path) -> str | None:
        transcript = self._transcript(path)
        return transcript.runs[0].prompt if transcript and transcript.runs else None


def _name_and_sample(path: Path) -> tuple[str, str]:
    name, _, sample = path.name.rpartition(".yaml")[0].partition("+")
    return name, sample


def _is_rather_of(given: object, rival: object, transcript: Transcript) -> bool:
    """Whether the prompts in `transcript` quote more of the input `given` than of the input `rival`."""
    prompts = "\n".join(run.prompt for run in every_run(transcript))
    return _quoted_length(plain(given), prompts) > _quoted_length(plain(rival), prompts)


def _quoted_length(value: object, prompts: str) -> int:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return sum(_quoted_length(item, prompts) for item in items)
    return len(str(value)) if str(value) in prompts else 0


def _may_make_suite(source: bytes, name: bytes) -> bool:
    """An agent may have the same name. But if a suite's is worked out, it may come from any string."""
    names = [found[2] for found in _SUITE_NAME.finditer(source)]
    if names and None not in names:
        return name in names
    return any(quote + name + quote in source for quote in (b'"', b"'"))
