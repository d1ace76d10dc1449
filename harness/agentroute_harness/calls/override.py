"""Swapping the model of the agents under test, for `model=` and `--model`."""

from __future__ import annotations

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


class ModelOverride(Handler):
    """Sends the calls of every agent under test to `model`. Judges and simulated users keep their own.

    A name is looked up on the caller's own server. An `Agent` chooses among its fallbacks before a call
    enters the chain, so its models are swapped as its run begins, and its `price` stays with its own model.
    """

    layer = Layer.OVERRIDE

    def __init__(self, model: ModelChoice) -> None:
        resolve_chain(model, api_key=None, base_url=None)
        self._model = model

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        # A call that cannot be read may be the agent's, and refuses to be swapped.
        return proceed(call.with_model(self._model) if call.run.record.role in ("agent", "unread") else call)

    async def run(self, run: Run, proceed: intercept.Proceed[Run, Result[Any]]) -> Result[Any]:
        if current_role() == "agent":
            models = resolve_chain(self._model, api_key=run.agent.api_key, base_url=run.agent.base_url)
            if [model.name for model in models] != [model.name for model in run.models]:
                run.price = None
            run.models = models
        return await proceed(run)
