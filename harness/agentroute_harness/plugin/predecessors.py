"""Finding the recordings of a test that has a new name, place or number."""

from __future__ import annotations

import re
import shutil
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path

import pytest

from ..cassettes.files.layout import cassette_files, replaced_copy_of
from ..cassettes.files.owners import EVAL_OWNER, Owners, read_owner
from ..cassettes.policy import Fits
from ..config import Config
from ..files import delete_file, is_lfs_pointer
from ..transcript.model import Transcript
from . import naming
from .quoting import quoted_share

_MOST_SEARCHES_IN_VAIN = 50
"""After so many tests of a file have found nothing, an edit has most likely outdated every recording."""


class Predecessors:
    """The cassettes that the tests of one pytest process may take over. Each is given to one test.

    A file is read once, and remembered as it was then, since its own test may go on to replace it. That test
    also leaves a copy, for one that runs in another process or a later run.
    """

    def __init__(self, config: Config, collected: list[pytest.Item]) -> None:
        self._config = config
        self._collected = collected
        self._read = cache(_read)
        self._recordings_of = cache(self._read_recordings_of)
        self._takers: dict[Path, Path] = {}
        self._adopted_orphans: dict[Path, Path] = {}
        self._found_nothing: dict[str, set[Path]] = {}
        """By test file, the cassettes for which the file's other tests had no recording."""

    def find(self, path: Path, owner: str, fits: Fits) -> Transcript | None:
        """A recording that `fits`, for the cassette at `path`."""

        def by_model_call(old: Transcript) -> bool:
            """Tests that are still there often share their set-up, such as a login."""
            return fits(Transcript(old.runs))

        renamed = self._renamed(path, owner, self._leftovers)
        found = self._take(path, self._renumbered(path, owner), by_model_call)
        found = found or self._take(path, renamed, by_model_call if path.exists() else fits)
        found = found or self._take(path, self._swapped(path, owner), by_model_call)
        if not found:
            self._found_nothing.setdefault(_file(owner), set()).add(path)
        if path.exists():
            with suppress(OSError):
                shutil.copyfile(path, replaced_copy_of(path))
        elif not found:
            from ..cassettes.files.mending import refuse_if_out_of_reach

            candidates = [*renamed, *self._renamed(path, owner, self._pointers)]
            refuse_if_out_of_reach(other for other in candidates if not self._read(other))
        return found

    def finish_adoption(self, path: Path) -> None:
        """Delete the orphan whose recordings were just saved to `path`."""
        if (orphan := self._adopted_orphans.pop(path, None)) and path.exists():
            delete_file(orphan, up_to=self._config.cassettes)

    def _take(self, path: Path, candidates: list[Path], fits: Fits) -> Transcript | None:
        for other in candidates:
            is_free = self._takers.get(other, path) == path  # A test that is run again gets the same one.
            if is_free and (transcript := self._read(other)) and fits(transcript):
                self._takers[other] = path
                if other.suffix != path.suffix or (
                    other in self._leftovers and self._owners.is_orphan(other)
                ):
                    self._adopted_orphans[path] = other
                return transcript
        return None

    def _renamed(self, path: Path, owner: str, leftovers: dict[Path, tuple[str, bool]]) -> list[Path]:
        """The likeliest first, since several tests may begin with the same call."""
        function, words = owner.partition("[")[0], _words(owner)
        # A parameter that is not collected today may be on another machine, so its file is only copied.
        likeness = {
            other: (other.name == path.name, len(words & _words(other_owner)))
            for other, (other_owner, may_be_gone) in leftovers.items()
            if may_be_gone or (other_owner.partition("[")[0] == function and not path.exists())
        }
        return sorted(likeness, key=likeness.__getitem__, reverse=True)

    def _renumbered(self, path: Path, owner: str) -> list[Path]:
        """The files of the same test at other positions, where pytest numbers a parameter, as in `case2`."""
        if not (numbers := self._numbers.get(owner)):
            return []
        unnumbered = numbers.sub("", owner)
        neighbours = self._neighbours(path, owner).items()
        return [
            other
            for other, other_owner in neighbours
            if numbers.sub("", other_owner) == unnumbered
            and self._quoted(other_owner, other) < 1  # Or else its owner still sends that prompt.
        ]

    def _swapped(self, path: Path, owner: str) -> list[Path]:
        """The files of the tests beside this one whose prompt has moved from their code to this test's.

        Two tests that send one prompt must not share a recording. They are separate samples, and their
        recorded tools may have had other data.
        """
        file = _file(owner)
        if len(self._found_nothing.get(file, ())) >= _MOST_SEARCHES_IN_VAIN:
            return []
        # Where no test has gone, one with no cassette is new, and gets an answer of its own.
        is_new = not path.exists() and file not in self._files_with_leftovers
        return [
            other
            for other, other_owner in self._neighbours(path, owner).items()
            if not (is_new and other.suffix == path.suffix)
            and (other_owner in self._items or other.suffix != path.suffix)
            and self._quoted(owner, other) >= 0.5 > self._quoted(other_owner, other)
        ]

    def _quoted(self, owner: str, cassette: Path) -> float:
        item, transcript = self._items.get(owner), self._read(cassette)
        return quoted_share(item, transcript) if item and transcript else 0

    def _neighbours(self, path: Path, owner: str) -> dict[Path, str]:
        """The other recordings of a test's file and of its namesakes, with their owners.

        A test whose cassette was deleted gets none, since new answers are wanted.
        """
        recordings = self._recordings_of(_file(owner))
        if path.exists():  # Two files may have swapped names.
            recordings = recordings | self._recordings_of(owner.partition("::")[2])
        if not path.exists() and replaced_copy_of(path).exists():
            return {}
        return {other: other_owner for other, other_owner in recordings.items() if other_owner != owner}

    def _read_recordings_of(self, name: str) -> dict[Path, str]:
        """Those of the test file, or of the tests in any file, that have this name."""
        # Read before the copies are listed, so that a file which is replaced meanwhile is in one of the two.
        owners = self._owners.by_cassette
        found = {path: owner for path, owner in owners.items() if _is_of(name, owner) and self._read(path)}
        for folder in dict.fromkeys(path.parent for path in found):
            copies = replaced_copy_of(folder / "*.yaml")
            for copy in sorted(copies.parent.glob(copies.name)):
                if (owner := read_owner(copy)) and _is_of(name, owner) and self._read(copy):
                    found[copy] = owner
        return found

    @cached_property
    def _items(self) -> dict[str, pytest.Item]:
        return {naming.owner_of(item, self._config): item for item in self._collected}

    @cached_property
    def _numbers(self) -> dict[str, re.Pattern[str]]:
        """For each test that has parameters, a pattern for the positions in its id."""
        patterns = {}
        for owner, item in self._items.items():
            if names := getattr(getattr(item, "callspec", None), "params", None):
                after_a_name = "|".join(rf"(?<=[\[-]{re.escape(name)})" for name in names)
                patterns[owner] = re.compile(rf"(?:{after_a_name})\d+(?=[\]-])")
        return {owner: pattern for owner, pattern in patterns.items() if pattern.search(owner)}

    @cached_property
    def _owners(self) -> Owners:
        return Owners(self._config.root, self._config.cassettes)

    @cached_property
    def _leftovers(self) -> dict[Path, tuple[str, bool]]:
        """Each cassette that no collected test owns: its owner, and whether the source no longer shows it."""
        return {
            path: (owner, self._may_be_gone(path, owner))
            for path, owner in self._owners.by_cassette.items()
            if owner not in self._items and not owner.startswith(EVAL_OWNER)
        }

    @cached_property
    def _files_with_leftovers(self) -> set[str]:
        return {_file(owner) for owner, may_be_gone in self._leftovers.values() if may_be_gone}

    @cached_property
    def _pointers(self) -> dict[Path, tuple[str, bool]]:
        """Like `_leftovers`, for the Git LFS pointers in the folders of tests. They name no owner."""
        config = self._config
        owners = {
            path: naming.owner_by_place(path, config)
            for path in cassette_files(config.cassettes)
            if path.parent != config.cassettes and path not in self._owners.by_cassette and _is_pointer(path)
        }
        return {
            path: (owner, self._may_be_gone(path, owner))
            for path, owner in owners.items()
            if not owner.startswith("evals/")
        }

    def _may_be_gone(self, path: Path, owner: str) -> bool:
        return self._owners.may_be_gone(owner) and not self._owners.is_named(path)


def _read(path: Path) -> Transcript | None:
    from ..cassettes.files.mending import read_to_take_over  # A replay that goes well never needs it.

    return read_to_take_over(path)


def _is_pointer(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return is_lfs_pointer(file.read(100))
    except OSError:
        return False


def _is_of(name: str, owner: str) -> bool:
    return name in owner.split("::", 1)


def _file(owner: str) -> str:
    return owner.partition("::")[0]


@lru_cache(maxsize=2**16)
def _words(owner: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", owner))
