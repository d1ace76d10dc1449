"""One attempt to make, and where its cassette lies."""

from __future__ import annotations

from dataclasses import dataclass, replace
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


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    """One attempt to make: one sample of one case on one model, in a cassette of its own."""

    suite: Suite
    model: str | Model | None
    position: int
    repeat: int
    """From 1."""
    further: int = 0
    """From 1, for a sample that the gate or the baseline asks for beyond the repeats."""
    former_name: tuple[str, str] | None = None
    """After a rename, the suite's folder and the case's file name under which the recordings still lie."""
    agent_model: tuple[str, str] | None = None
    """The name of one agent, and the model that it alone gets."""
    variant: str | None = None

    @property
    def target(self) -> Target:
        return self.suite.variants[self.variant] if self.variant else self.suite.target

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
        folder = safe_name(setup_name(self.model, self.agent_model, self.variant) or OWN_MODELS)
        return cassettes / f"{CASSETTE_FOLDER}/{suite}/{folder}/{case}.yaml"

    def further_sample(self, number: int) -> Job:
        return replace(self, repeat=1, further=number)


def model_name(model: str | Model | None) -> str | None:
    return None if model is None else resolve_model(model).name


def setup_name(
    model: str | Model | None, agent_model: tuple[str, str] | None, variant: str | None
) -> str | None:
    """What a suite is run on, as its folder of cassettes and its section of the baseline are named."""
    if variant:
        change = f"variant {variant}"
    elif agent_model:
        change = f"{agent_model[0]}={model_name(agent_model[1])}"
    else:
        return model_name(model)
    return f"{model_name(model)}, {change}" if model else change
