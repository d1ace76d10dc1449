"""Opening the cassettes of one pytest run, with its flags and settings."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..calls.prices import GivenPrices
from ..calls.shared_spend import SharedSpendCap
from ..calls.spend import SpendCap, SpendGuard
from ..calls.work_hooks import unwatched_work
from ..cassettes.cassette import Cassette
from ..cassettes.policy import CassettePolicy, CassetteResult
from ..config import LIST_OPTIONS, Config, ErrorConfig, load_config
from ..files import shown, without_secret
from ..text import command_line
from . import naming, options
from .predecessors import Predecessors

__tracebackhide__ = True

_SHARED_LOCK_WAIT = 1800.0
"""Seconds that an xdist worker waits for another to record what both need."""

_MARKER_OPTIONS = ("path", "record", *LIST_OPTIONS, "model")


class CassetteFactory:
    """Makes the cassette of each test and wide fixture, from the run's flags, settings and markers.

    The runner makes one when the first cassette is wanted. It holds the run's spend cap, and knows which
    cassettes have lost their test and may be taken over by a renamed one.
    """

    def __init__(
        self,
        pytest_config: pytest.Config,
        started: float,
        collected: list[pytest.Item],
        failed_tests: Container[str],
        on_close: Callable[[CassetteResult], None],
    ) -> None:
        self.started = started
        self._on_close = on_close
        self._failed_tests = failed_tests
        self._shown: dict[Path, str] = {}
        self._record_flag = options.record_flag(pytest_config)
        flags = pytest_config.option
        self.config: Config = load_config(pytest_config.rootpath).with_flags(
            record=flags.agentroute_record,
            max_spend=flags.agentroute_max_spend,
            max_age=flags.agentroute_max_age,
        )
        self.predecessors = Predecessors(self.config, collected)
        worker, limit = getattr(pytest_config, "workerinput", {}), self.config.max_spend
        self.spend = SpendCap(limit)
        if folder := worker.get("agentroute_folder"):
            self.spend = SharedSpendCap(limit, Path(folder), worker.get("workercount", 1))
        self.live_handlers = [GivenPrices(self.config.prices), SpendGuard(self.spend)]
        """What holds a test that has no cassette to the cap."""

    def policy(self, node: pytest.Item | pytest.Collector | None) -> CassettePolicy:
        """The policy for any cassette that is opened while `node` runs."""
        target = ""
        if node:
            if node.path not in self._shown:
                self._shown[node.path] = shown(node.path)
            name, _, parameters = node.nodeid.partition("::")[2].partition("[")
            if parameters and without_secret(parameters) == parameters:
                name += f"[{parameters}"
            target = command_line([self._shown[node.path] + (name and f"::{name}")]) + " "
        return CassettePolicy(
            command=f"pytest {target}{self._record_flag}",
            spend=self.spend,
            max_age=self.config.max_age,
            is_rerun=node is not None and node.nodeid in self._failed_tests,
            on_close=self._on_close,
        )

    def for_test(self, item: pytest.Item) -> Cassette:
        path, owner = naming.place_of_test(item, self.config)
        return self._open(item, item, path, owner, self._marker_options(item))

    def for_fixture(
        self,
        node: pytest.Collector,
        asker: pytest.Item | pytest.Collector | None,
        function: Any,
        name: str,
        variant: str,
    ) -> Cassette:
        path, owner = naming.place_of_fixture(node, function, name, variant, self.config)
        chosen = self._marker_options(node)
        chosen.pop("path", None)
        return self._open(node, asker, path, owner, chosen)

    def shared(self, policy: CassettePolicy) -> CassettePolicy:
        """`policy` for a cassette that several tests or workers use, and that is paid for once."""
        return replace(policy, lock_wait=_SHARED_LOCK_WAIT, renewed_after=self.started)

    def _open(
        self,
        node: pytest.Item | pytest.Collector,
        asker: pytest.Item | pytest.Collector | None,
        path: Path,
        owner: str,
        chosen: dict[str, Any],
    ) -> Cassette:
        config, policy = self.config, self.policy(asker)
        if "path" in chosen:
            path = config.root / chosen["path"]
            policy = replace(policy, lock_wait=_SHARED_LOCK_WAIT, is_shared=True)
        else:
            predecessor = partial(self.predecessors.find, path, owner)
            policy = replace(policy, owner=owner, renewed_after=self.started, predecessor=predecessor)
            if node is not asker:
                policy = self.shared(policy)
        options = config.cassette_options(
            chosen.get("record"), **{name: chosen[name] for name in LIST_OPTIONS if name in chosen}
        )
        # HTTP outside agents is covered only once the marker or the fixture asks for it.
        cassette = Cassette(path, **options, model=chosen.get("model"), policy=policy, covers_http=False)
        for work in unwatched_work.take():
            cassette.watch_work(work)
        return cassette

    def _marker_options(self, node: pytest.Item | pytest.Collector) -> dict[str, Any]:
        chosen: dict[str, Any] = {}
        for marker in reversed(list(node.iter_markers("cassette"))):
            if len(marker.args) > 1 or marker.kwargs.keys() - _MARKER_OPTIONS:
                raise ErrorConfig(
                    f"@pytest.mark.cassette takes {', '.join(_MARKER_OPTIONS)}, and nothing else."
                )
            chosen |= dict(zip(["path"], marker.args, strict=False)) | dict(marker.kwargs)
        return chosen
