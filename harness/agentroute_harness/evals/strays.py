"""Refusing model calls that belong to no eval case."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

from agentroute.intercept import Interceptor

from ..calls.spend import SpendCap
from ..cassettes import scope
from ..cassettes.policy import CassettePolicy
from ..config import Config


@contextmanager
def no_stray_calls(config: Config) -> Iterator[None]:
    """Refuse model calls that belong to no case, such as those made while a suite is imported."""
    outer, scope.host = scope.host, _NoStrays(config, SpendCap(config.max_spend))
    try:
        yield
    finally:
        scope.host = outer


@dataclass(frozen=True)
class _NoStrays:
    config: Config
    spend: SpendCap
    """For what a suite records with `use_cassette` as it is imported."""

    def cassette(self) -> NoReturn:
        raise scope.Homeless(
            "No eval case is running, so there is no cassette. Move the run into the target.",
            only_model_calls=True,
        )

    def opened(self) -> NoReturn:
        self.cassette()

    def extras(self) -> Sequence[Interceptor]:
        return ()

    def defaults(self) -> tuple[Config, CassettePolicy]:
        """A `use_cassette` block in a target keeps to its case's cap, and counts as the case's spending."""
        try:
            case = scope.current_cassette()
        except scope.Homeless:
            case = None
        if case is None:
            return self.config, CassettePolicy(spend=self.spend, max_age=self.config.max_age)
        deck = case.deck
        return self.config, CassettePolicy(
            command=deck.terms.command,
            spend=deck.terms.spend,
            max_age=deck.terms.max_age,
            around_recording=deck.terms.around_recording,
            on_journal=deck.terms.on_journal,
            on_close=lambda inner: deck.count_spent(inner.spent),
        )
