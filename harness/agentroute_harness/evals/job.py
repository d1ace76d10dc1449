"""One attempt to make, and where its cassette lies."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from agentroute.models.base import Model
from agentroute.models.resolve import resolve_model

from ..cassettes.files.owners import EVAL_OWNER, FURTHER_MARK
from ..files import safe_name
from .baseline.file import OWN_MODELS
from .cases import Case
from .dialogue import Target
from .suite import Suite

CASSETTE_FOLDER = "evals"


def interim_name(case: Case) -> str:
    """The name of a case's files for as long as a renumbered case has its recordings under this one's id."""
    return f"{safe_name(case.id)}~{case.fingerprint}"


@dataclass(frozen=True)
class Setup:
    """What a suite is run on. With no field set, that is its own target, whose agents keep their models."""

    model: str | Model | None = None
    """Replaces the model of every agent."""
    agent_model: tuple[str, str] | None = None
    """The name of one agent, and the model that it alone gets."""
    variant: str | None = None
    """The name of the target that runs in place of the suite's own."""

    @cached_property
    def name(self) -> str | None:
        """What reports call it, such as "gpt-4o" or "gpt-4o, variant terse". None when no field is set."""
        parts = [resolve_model(self.model).name] if self.model else []
        if self.variant:
            parts.append(f"variant {self.variant}")
        elif self.agent_model:
            agent, model = self.agent_model
            parts.append(f"{agent}={resolve_model(model).name}")
        return ", ".join(parts) or None

    @property
    def key(self) -> str:
        """The name of its section of the baseline, and of its folder of cassettes."""
        return self.name or OWN_MODELS


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    """One attempt to make: one sample of one case on one setup, in a cassette of its own."""

    suite: Suite
    setup: Setup
    position: int
    """Of the case in its suite."""
    repeat: int = 1
    further: int = 0
    """From 1, for a sample that the gate or the baseline asks for beyond the repeats."""
    former_name: tuple[str, str] | None = None
    """After a rename, the suite's folder and the case's file name under which the recordings still lie."""

    @property
    def target(self) -> Target:
        return self.suite.variants[self.setup.variant] if self.setup.variant else self.suite.target

    @property
    def case(self) -> Case:
        return self.suite.loaded_cases[self.position]

    @property
    def owner(self) -> str:
        return f"{EVAL_OWNER}{self.suite.name}: {self.case.id}"

    def cassette(self, cassettes: Path) -> Path:
        suite, case = self.former_name or (safe_name(self.suite.name), safe_name(self.case.id))
        if self.further:
            case += f"{FURTHER_MARK}{self.further}"
        elif self.repeat > 1:
            case += f"+{self.repeat}"
        return cassettes / f"{CASSETTE_FOLDER}/{suite}/{safe_name(self.setup.key)}/{case}.yaml"

    def further_sample(self, number: int) -> Job:
        return replace(self, repeat=1, further=number)
