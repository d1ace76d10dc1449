"""Choosing among candidates: which to sample next, and which to recommend."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from .candidates import MOST_ROUNDS, Candidate, Runs, Score, compare_runs
from .evidence import Samples

Side = str | None
"""A candidate's name, or None for what the suite runs today."""
Wanted = dict[tuple[Side, str], int]
"""By side and case id, how many more samples to take."""

_FIRST_CASES = 10
_ROUNDS_TO_GIVE_UP = 3
"""From this round on, a candidate that looks to be past the margin is not sampled again."""
_SPARE_PASSES_EACH = 2
_LEAST_SPARE_PASSES = 8


@dataclass(frozen=True, slots=True)
class Choice:
    """The outcome of a contest, or where it stands."""

    recommended: str | None
    """The cheapest candidate that is within the margin. None means "keep what you have"."""
    today: Score | None
    candidates: dict[str, Candidate]
    """In the order given. Until the first samples are in, this is empty and `today` is None."""
    is_complete: bool
    """False while samples are wanted. Nothing is recommended then."""


class Contest:
    """Finds the cheapest candidate whose pass rate is no more than `margin` below today's.

    Every candidate is run on 10 cases, then 20, 40 and so on, and a clear loser is dropped on the way. Then
    only the cheapest that may still do is sampled again. Make one contest for a run, and give it the same
    samples each time with the new ones added. It reads only those that it asked for, so a replay ends alike.

        contest = Contest(case_ids, ["haiku", "terse"])
        samples = {side: defaultdict(list) for side in (None, "haiku", "terse")}
        while wanted := contest.wanted(samples):
            for (side, case_id), more in wanted.items():
                samples[side][case_id] += [run(side, case_id) for _ in range(more)]
        print(contest.choice(samples).recommended)
    """

    def __init__(
        self, case_ids: Iterable[str], candidates: Iterable[str], *, margin: float = 0.05, repeats: int = 1
    ) -> None:
        # A dataset is often sorted by topic, and the first cases must stand for all of it.
        self._ids = sorted(case_ids, key=lambda key: hashlib.sha256(key.encode(errors="replace")).digest())
        self._names = list(candidates)
        self._margin, self._repeats = margin, repeats
        self._samples: Mapping[Side, Samples] = {}
        self._runs: dict[Side, Runs] = {}
        self._results: dict[str, Candidate] = {}
        self._steps = self._walk()

    def wanted(self, samples: Mapping[Side, Samples]) -> Wanted:
        """The samples to take next. Empty when the choice is made. A side or case with none may be absent."""
        self._samples = samples
        return next(self._steps, {})

    def choice(self, samples: Mapping[Side, Samples]) -> Choice:
        """What the samples show."""
        is_complete = not self.wanted(samples)
        leader = self._leader() if is_complete else None
        today = self._runs[None].score if self._runs else None
        candidates = {name: self._results[name] for name in self._names if name in self._results}
        return Choice(leader, today, candidates, is_complete)

    def _walk(self) -> Iterator[Wanted]:
        if not self._ids:
            return
        yield from self._first_pass()
        while (name := self._next_to_sample()) is not None:
            yield from self._sample([name], self._ids, self._runs[name].rounds + 1)

    def _first_pass(self) -> Iterator[Wanted]:
        running, count = self._names, _FIRST_CASES
        while running:
            yield from self._sample(running, self._ids[:count], self._repeats)
            if count >= len(self._ids):
                return
            running = [name for name in running if self._results[name].standing != "worse"]
            count *= 2

    def _sample(self, names: list[str], ids: list[str], rounds: int) -> Iterator[Wanted]:
        """Bring these candidates, and today's side, up to `rounds` samples of these cases, and compare."""
        sides: list[Side] = [*names]
        if None not in self._runs or self._runs[None].rounds < rounds or not self._has_all_cases(None):
            sides.insert(0, None)
        while wanted := self._missing(sides, ids, rounds):
            yield wanted
        for side in sides:
            self._runs[side] = Runs(self._samples[side], ids, rounds)
        # More samples of today's side make every comparison firmer. A loser that was dropped stays so.
        others = filter(self._has_all_cases, self._results) if None in sides else []
        for name in dict.fromkeys([*names, *others]):
            has_all_cases = self._has_all_cases(name)
            self._results[name] = compare_runs(
                self._runs[None], self._runs[name], self._margin, has_all_cases
            )

    def _missing(self, sides: list[Side], ids: list[str], rounds: int) -> Wanted:
        held = {(side, key): len(self._samples.get(side, {}).get(key, ())) for side in sides for key in ids}
        return {place: rounds - count for place, count in held.items() if count < rounds}

    def _has_all_cases(self, side: Side) -> bool:
        return len(self._runs[side].score.tallies) == len(self._ids)

    def _next_to_sample(self) -> str | None:
        leader = self._leader()
        if leader is not None and self._is_open(leader):
            return leader
        # The choice is made. The other candidates' standings are worth a little, but not the same again.
        spent = sum(runs.rounds * len(runs.score.tallies) for runs in self._runs.values()) / len(self._ids)
        if spent + 2 > max(_SPARE_PASSES_EACH * len(self._names), _LEAST_SPARE_PASSES):
            return None
        undecided = filter(self._is_open, self._names)
        return min(undecided, key=lambda name: (self._runs[name].rounds, name), default=None)

    def _leader(self) -> str | None:
        """The cheapest candidate that is worth a change, or that more samples could show to be."""
        contenders = [
            (-result.saving, -result.difference, name)
            for name, result in self._results.items()
            if result.saving is not None and result.saving >= 0 and self._may_be_worth_it(name)
        ]
        return min(contenders)[2] if contenders else None

    def _may_be_worth_it(self, name: str) -> bool:
        result = self._results[name]
        if result.standing == "within":
            return result.is_cheaper
        return result.standing == "better" or self._is_open(name)

    def _is_open(self, name: str) -> bool:
        """Whether more samples of a candidate are likely to settle its standing."""
        result, rounds = self._results[name], self._runs[name].rounds
        if result.standing != "unknown" or rounds >= MOST_ROUNDS:
            return False
        return rounds < _ROUNDS_TO_GIVE_UP or result.confidence > 0.4
