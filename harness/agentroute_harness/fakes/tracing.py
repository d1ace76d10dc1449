"""The trace of one script's runs."""

from __future__ import annotations

from typing import Any

from agentroute.intercept import Proceed
from agentroute.result import Result
from agentroute.run import Run

from ..secrets import Scrubber
from ..transcript.trace import Trace
from ..transcript.tracer import Node, Tracer

__tracebackhide__ = True


class Excerpt(Tracer):
    """Two tracers would spoil each other's order, so under a cassette this one borrows its nodes."""

    def __init__(self) -> None:
        self._secrets = Scrubber()
        super().__init__(self._secrets)
        self._own = Tracer()
        self._followed: set[Node] = set()

    @property
    def trace(self) -> Trace:
        runs = (node.run for node in self.nodes() if node in self._followed and not node.is_bystander)
        return Trace(runs, self._secrets)

    async def follow(self, run: Run, proceed: Proceed[Run, Result[Any]]) -> Result[Any]:
        if run.agent.api_key:
            self._secrets.learn(run.agent.api_key, "api_key")
        tracer = next((each for each in run.interceptors if isinstance(each, Tracer)), None)

        async def keep(run: Run) -> Result[Any]:
            node: Node = run.state[tracer or self._own]
            if node.above not in self._followed:
                self._root.below.append(node)
            self._followed.add(node)
            return await proceed(run)

        if tracer:
            return await keep(run)
        run.interceptors.insert(0, self._own)
        return await self._own.run(run, keep)
