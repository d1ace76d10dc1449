"""Finding the recordings of a suite or a case that was renamed, where no baseline tells its old name."""

from __future__ import annotations

from contextlib import suppress
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from weakref import WeakKeyDictionary

from ..cassettes.files.owners import EVAL_OWNER, read_owner
from ..cassettes.files.storage import read_if_sound
from ..cassettes.policy import Fits
from ..config import Config
from ..files import read_bytes, safe_name, source_files
from ..transcript.model import Transcript
from .job import Job
from .suite import Suite

_by_suite: WeakKeyDictionary[Suite, dict[Path, _Leftovers]] = WeakKeyDictionary()


def predecessor_of(job: Job, config: Config, fits: Fits) -> Transcript | None:
    """A recording that `fits`, of the same sample and setup, whose own case or suite is gone."""
    path = job.cassette(config.cassettes)
    folders = _by_suite.setdefault(job.suite, {})
    if path.parent not in folders:
        present = {safe_name(case.id) for case in job.suite.loaded_cases}
        folders[path.parent] = _Leftovers(path.parent, present, config.root)
    return folders[path.parent].take(path, job.case.input, fits)


class _Leftovers:
    """The cassettes that the cases of one folder may take over. Each is given to one case, as a copy.

    They are in that folder under an id that is gone, or belong to a suite whose name no source file has.
    """

    def __init__(self, folder: Path, present: set[str], root: Path) -> None:
        self._root = root
        paths = [path for path in folder.glob("*.yaml") if path.stem.partition("+")[0] not in present]
        for other in sorted(folder.parent.parent.glob("*")):
            theirs = sorted((other / folder.name).glob("*.yaml")) if other != folder.parent else []
            if theirs and self._is_suite_gone(theirs[0]):
                paths += theirs
        self._paths = dict.fromkeys(paths)
        self._transcript = cache(read_if_sound)

    def take(self, path: Path, given: object, fits: Fits) -> Transcript | None:
        """For the cassette at `path`, of a case whose input is `given`."""
        sample = path.stem.partition("+")[2]
        candidates = [other for other in list(self._paths) if other.stem.partition("+")[2] == sample]
        # Likely ones first, which spares a large suite the matching of each case with every file.
        same_name = [other for other in candidates if other.name == path.name]
        same_prompt = (other for other in candidates if self._prompt_of(other) == given)
        for other in chain(same_name, same_prompt, candidates):
            transcript = self._transcript(other)
            if transcript and fits(transcript) and self._paths.pop(other, False) is None:
                return transcript
        return None

    def _is_suite_gone(self, cassette: Path) -> bool:
        name = (read_owner(cassette) or "").removeprefix(EVAL_OWNER).partition(": ")[0]
        quoted = [f"{quote}{name}{quote}".encode() for quote in "\"'"]
        return bool(name) and not any(each in source for source in self._sources for each in quoted)

    @cached_property
    def _sources(self) -> list[bytes]:
        """The project's files that make a suite."""
        sources = []
        for file in source_files(self._root):
            with suppress(OSError, ValueError):
                if b"Suite" in (source := read_bytes(file)):
                    sources.append(source)
        return sources

    def _prompt_of(self, path: Path) -> str | None:
        transcript = self._transcript(path)
        return transcript.runs[0].prompt if transcript and transcript.runs else None
