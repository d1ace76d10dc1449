"""What one cassette did, as plain values that can travel from an xdist worker."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..cassettes.cassette import Cassette
from ..cassettes.causes import Cause
from ..cassettes.errors import ErrorCassetteMiss


def tally(cassette: Cassette, test: str) -> dict[str, Any]:
    deck = cassette.deck
    problem = deck.verdict() if deck.problems else None
    return {
        "path": str(cassette.path),
        "replayed": cassette.replayed,
        "recorded": cassette.spent.model_calls,
        "cost": cassette.spent.cost,
        "unplayed": cassette.unplayed if deck.has_passed and deck.prunes and not deck.is_recording else 0,
        "is_cut_short": deck.is_recording and deck.verdict() is not None,
        "cause": asdict(Cause.of(problem, test)) if isinstance(problem, ErrorCassetteMiss) else None,
    }
