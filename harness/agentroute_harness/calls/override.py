"""Swapping the model of every agent."""

from __future__ import annotations

from typing import Any

from agentroute.intercept import Interceptor, Layer, Proceed
from agentroute.models.base import ModelChoice
from agentroute.models.resolve import resolve_chain
from agentroute.result import Result
from agentroute.run import Run

from ..transcript.tracer import is_bystander

__tracebackhide__ = True


class ModelOverride(Interceptor):
    """A name is looked up on the agent's own server. The agent's `price` stays with its own model."""

    layer = Layer.OVERRIDE

    def __init__(self, model: ModelChoice) -> None:
        resolve_chain(model, api_key=None, base_url=None)
        self._model = model

    async def run(self, run: Run, proceed: Proceed[Run, Result[Any]]) -> Result[Any]:
        if is_bystander.get():
            return await proceed(run)
        models = resolve_chain(self._model, api_key=run.agent.api_key, base_url=run.agent.base_url)
        if [model.name for model in models] != [model.name for model in run.models]:
            run.price = None
        run.models = models
        return await proceed(run)
