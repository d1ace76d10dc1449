"""Swapping the model of the agents under test, for `model=` and `--model`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from agentroute import intercept
from agentroute.intercept import Layer
from agentroute.models.base import ModelChoice
from agentroute.models.resolve import resolve_chain
from agentroute.result import Result
from agentroute.run import Run

from .chain import Call, Flow, Handler, Proceed, Response
from .runs import current_role

__tracebackhide__ = True


@dataclass(frozen=True, slots=True)
class OneAgentsModel:
    """A model for the agent of one name. The others get `rest`, or keep their own if that is None."""

    agent: str
    model: ModelChoice
    rest: ModelChoice | None = None


class ModelOverride(Handler):
    """Sends the calls of the agents under test to `model`. Judges and simulated users keep their own.

    A name is looked up on the caller's own server. An `Agent` chooses among its fallbacks before a call
    enters the chain, so its models are swapped as its run begins, and its `price` stays with its own model.
    """

    layer = Layer.OVERRIDE

    def __init__(self, model: ModelChoice | OneAgentsModel) -> None:
        self._by_agent = {model.agent: model.model} if isinstance(model, OneAgentsModel) else {}
        self._rest = model.rest if isinstance(model, OneAgentsModel) else model
        for choice in (*self._by_agent.values(), self._rest):
            if choice is not None:
                resolve_chain(choice, api_key=None, base_url=None)

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        record = call.run.record
        model = self._by_agent.get(record.agent, self._rest)
        # A call that cannot be read may be the agent's, and refuses to be swapped.
        if model is not None and record.role in ("agent", "unread"):
            call = call.with_model(model)
        return proceed(call)

    async def run(self, run: Run, proceed: intercept.Proceed[Run, Result[Any]]) -> Result[Any]:
        model = self._by_agent.get(run.agent.name, self._rest)
        if model is not None and current_role() == "agent":
            models = resolve_chain(model, api_key=run.agent.api_key, base_url=run.agent.base_url)
            if [each.name for each in models] != [each.name for each in run.models]:
                run.price = None
            run.models = models
        return await proceed(run)
