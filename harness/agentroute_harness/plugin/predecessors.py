"""Finding the recordings of a test that has a new name, place or number."""

from __future__ import annotations

import re
from functools import cache, cached_property, lru_cache
from pathlib import Path

import pytest

from ..cassettes.files.owners import EVAL_OWNER, Owners
from ..cassettes.policy import Fits
from ..config import Config
from ..files import delete_file
from ..transcript.model import Transcript
from . import naming


class Predecessors:
    """The cassettes that the tests of one pytest process may take over. Each is given to one test.

    A file is read once, and remembered as it was then, since its own test may go on to replace it.
    """

    def __init__(self, config: Config, collected: list[pytest.Item]) -> None:
        self._config = config
        self._collected = collected
        self._read = cache(_read)
        self._takers: dict[Path, Path] = {}
        self._adopted_orphans: dict[Path, Path] = {}

    def find(self, path: Path, owner: str, fits: Fits) -> Transcript | None:
        """A recording that `fits`, for the cassette at `path`."""
        renamed = [] if path.exists() else self._renamed(path, owner)
        # Parameters often share their set-up, such as a login, so only a model call tells them apart.
        by_model_call = self._take(
            path, self._renumbered(path, owner), lambda old: fits(Transcript(old.runs))
        )
        return by_model_call or self._take(path, renamed, fits)

    def finish_adoption(self, path: Path) -> None:
        """Delete the orphan whose recordings were just saved to `path`."""
        if (orphan := self._adopted_orphans.pop(path, None)) and path.exists():
            delete_file(orphan, up_to=self._config.cassettes)

    def _take(self, path: Path, candidates: list[Path], fits: Fits) -> Transcript | None:
        for other in candidates:
            is_free = self._takers.get(other, path) == path  # A test that is run again gets the same one.
            if is_free and (transcript := self._read(other)) and fits(transcript):
                self._takers[other] = path
                if other in self._leftovers and self._leftovers[other][1]:
                    self._adopted_orphans[path] = other
                return transcript
        return None

    def _renamed(self, path: Path, owner: str) -> list[Path]:
        """The likeliest first, since several tests may begin with the same call."""
        function, words = owner.partition("[")[0], _words(owner)
        # A parameter that is not collected today may be on another machine, so its file is only copied.
        likeness = {
            other: (other.name == path.name, len(words & _words(other_owner)))
            for other, (other_owner, is_gone) in self._leftovers.items()
            if is_gone or other_owner.partition("[")[0] == function
        }
        return sorted(likeness, key=likeness.__getitem__, reverse=True)

    def _renumbered(self, path: Path, owner: str) -> list[Path]:
        """The files of the same test at other positions, where pytest numbers a parameter, as in `case2`."""
        if not (numbers := self._numbers.get(owner)):
            return []
        unnumbered = numbers.sub("", owner)
        siblings = [
            other
            for other, other_owner in self._owners.by_cassette.items()
            if other.parent == path.parent and numbers.sub("", other_owner) == unnumbered
        ]
        return [other for other in siblings if self._read(other) and other != path]

    @cached_property
    def _numbers(self) -> dict[str, re.Pattern[str]]:
        """For each test that has parameters, a pattern for the positions in its id."""
        patterns = {}
        for item in self._collected:
            if names := getattr(getattr(item, "callspec", None), "params", None):
                after_a_name = "|".join(rf"(?<=[\[-]{re.escape(name)})" for name in names)
                patterns[naming.owner_of(item, self._config)] = re.compile(rf"(?:{after_a_name})\d+(?=[\]-])")
        return {owner: pattern for owner, pattern in patterns.items() if pattern.search(owner)}

    @cached_property
    def _owners(self) -> Owners:
        return Owners(self._config.root, self._config.cassettes)

    @cached_property
    def _leftovers(self) -> dict[Path, tuple[str, bool]]:
        """Each cassette that no collected test owns: its owner, and whether that is certainly gone."""
        collected = {naming.owner_of(item, self._config) for item in self._collected}
        return {
            path: (owner, self._owners.is_orphan(path))
            for path, owner in self._owners.by_cassette.items()
            if owner not in collected and not owner.startswith(EVAL_OWNER)
        }


def _read(path: Path) -> Transcript | None:
    from ..cassettes.files.mending import read_to_take_over  # A replay that goes well never needs it.

    return read_to_take_over(path)


@lru_cache(maxsize=2**16)
def _words(owner: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", owner))
