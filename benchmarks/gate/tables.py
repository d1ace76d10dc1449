"""The tables that docs/gate-method.md publishes. `effort` multiplies every number of trials."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from statistics import fmean, median

from .agents import Edit, cost_rises, solid_cases_fall, suite_falls, turns_rise, unchanged
from .choosing import FIELDS, contests
from .gates import Gate, adaptive, five_repeats, one_sample
from .populations import FITTED, POPULATIONS
from .studies import claimed_drop_caught, red_share, reds_over_rounds, seconds_to_decide, sharded

Rows = Iterator[list[str]]

SIZES = (10, 30, 100, 1000)
REGRESSIONS: dict[str, Edit] = {
    "1 solid case to 0": solid_cases_fall(1, 0.0),
    "5 solid cases to 20%": solid_cases_fall(5, 0.2),
    "Suite down 10 points": suite_falls(0.10),
    "Cost up 25%": cost_rises(0.25),
    "Turns up 25%": turns_rise(0.25),
}
_SAMPLE_POPULATIONS = ("tau2 airline, GPT-4.1", "HumanEval, GPT-4 Turbo", "All 50%")


def alarms(effort: float) -> Rows:
    """An unchanged agent: how often it fails, and the passes paid."""
    trials = dict(zip(SIZES, (1000, 600, 600, 200), strict=True))
    yield ["Population", *(f"{size} cases" for size in SIZES), *(f"Passes at {size}" for size in SIZES)]
    rows = []
    for name in POPULATIONS:
        results = [red_share(name, size, unchanged, _times(trials[size], effort)) for size in SIZES]
        rows.append([red for red, _ in results] + [passes for _, passes in results])
        yield [name, *map(_fine, rows[-1][:4]), *(f"{passes:.2f}" for passes in rows[-1][4:])]
    means = _means(rows)
    yield ["Mean", *map(_fine, means[:4]), *(f"{passes:.2f}" for passes in means[4:])]


def power(effort: float) -> Rows:
    """How often each regression is caught at 100 cases."""
    yield ["Population", *REGRESSIONS]
    rows = []
    for name in POPULATIONS:
        rows.append(_caught(name, 100, _times(160, effort), adaptive))
        yield [name, *map(_percent, rows[-1])]
    yield ["Mean", *map(_percent, _means(rows))]


def sizes(effort: float) -> Rows:
    """How often each regression is caught at the other sizes, as a mean over the populations."""
    yield ["Cases", *REGRESSIONS]
    for size, trials in ((10, 60), (30, 40), (1000, 4)):
        rows = [_caught(name, size, _times(trials, effort), adaptive) for name in POPULATIONS]
        yield [str(size), *map(_percent, _means(rows))]


def fixed(effort: float) -> Rows:
    """Gates with fixed repeats at 100 cases, as a mean over the populations."""
    yield ["Gate", "Unchanged", *REGRESSIONS]
    trials = _times(24, effort)
    for title, gate, samples in (
        ("Five repeats, paired test", five_repeats, 5),
        ("One sample", one_sample, 1),
    ):
        rows = [
            [
                red_share(name, 100, unchanged, 2 * trials, gate, samples)[0],
                *_caught(name, 100, trials, gate, samples),
            ]
            for name in POPULATIONS
        ]
        yield [title, *map(_percent, _means(rows))]


def rounds(effort: float) -> Rows:
    """Twenty rounds of recording and accepting: false alarms in the last ten, and slow decay at 100 cases."""
    chains = {10: 60, 30: 40, 100: 24, 1000: 1}
    yield ["Population", *(f"{size} cases" for size in SIZES), "Half a point a round", "1% dearer a round"]
    rows = []
    for name in POPULATIONS:
        row = []
        for size in SIZES:
            reds = reds_over_rounds(name, size, unchanged, _times(chains[size], effort))
            row.append(fmean(red for chain in reds for red in chain[10:]))
        for decay in (suite_falls(0.005), cost_rises(0.01)):
            row.append(fmean(map(any, reds_over_rounds(name, 100, decay, _times(6, effort)))))
        rows.append(row)
        yield [name, *map(_fine, row[:4]), *map(_percent, row[4:])]
    means = _means(rows)
    yield ["Mean", *map(_fine, means[:4]), *map(_percent, means[4:])]


def thin(effort: float) -> Rows:
    """How often an unchanged agent fails against a baseline of one sample a case."""
    trials = dict(zip(SIZES, (400, 200, 120, 16), strict=True))
    yield ["Population", *(f"{size} cases" for size in SIZES), "Passes at 100"]
    groups = {
        "Airline": [name for name in FITTED if "airline" in name],
        "HumanEval": [name for name in FITTED if "HumanEval" in name],
        "The others": [name for name in POPULATIONS if name not in FITTED],
    }
    for title, names in groups.items():
        means = {
            size: _means(
                [red_share(name, size, unchanged, _times(trials[size], effort), samples=1) for name in names]
            )
            for size in SIZES
        }
        yield [title, *(_fine(red) for red, _ in means.values()), f"{means[100][1]:.2f}"]


def shards(effort: float) -> Rows:
    """Four shards of an unchanged agent: how often the merge lacks a sample, and the passes paid."""
    trials = {100: 200, 300: 80, 1000: 24}
    yield ["Population", *(f"{size} cases" for size in trials)]
    for name in _SAMPLE_POPULATIONS:
        results = [sharded(name, size, unchanged, 4, _times(count, effort)) for size, count in trials.items()]
        yield [name, *(f"{_fine(undecided)}, {passes:.1f} passes" for undecided, passes in results)]


def claims(effort: float) -> Rows:
    """The drop that a green verdict at 100 cases says it would have noticed, and the time to decide 1,000."""
    yield ["Population", "Drop claimed", "Caught", "Deciding 1,000 cases"]
    for name in _SAMPLE_POPULATIONS:
        drop, caught = claimed_drop_caught(name, 100, _times(100, effort))
        seconds = median(seconds_to_decide(name, 1000) for _ in range(3))
        yield [name, f"{100 * drop:.0f} points", _percent(caught), f"{1000 * seconds:.0f} ms"]


def choices(effort: float) -> Rows:
    """Six candidates on 100 cases: the right choice, one 10 points worse or more, and the passes paid."""
    yield [
        "Candidates",
        "Right",
        "Right, worst population",
        "10 points worse",
        "Passes",
        "Passes, worst population",
    ]
    for title, field in FIELDS.items():
        rows = [contests(name, 100, field, _times(20, effort)) for name in POPULATIONS]
        right, bad, passes = zip(*rows, strict=True)
        shares = [_percent(fmean(right)), _percent(min(right)), _fine(fmean(bad))]
        yield [title, *shares, f"{fmean(passes):.1f}", f"{max(passes):.1f}"]


def _caught(name: str, size: int, trials: int, gate: Gate, samples: int = 5) -> list[float | None]:
    results = [red_share(name, size, edit, trials, gate, samples) for edit in REGRESSIONS.values()]
    return [result[0] if result else None for result in results]


def _means(rows: Iterable[Iterable[float | None]]) -> list[float | None]:
    columns = [[value for value in column if value is not None] for column in zip(*rows, strict=True)]
    return [fmean(column) if column else None for column in columns]


def _times(trials: int, effort: float) -> int:
    return math.ceil(trials * effort)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _fine(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
