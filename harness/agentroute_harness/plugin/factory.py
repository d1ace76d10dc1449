"""Opening the cassettes of one pytest run, with its flags and settings."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import pytest

from ..calls.prices import GivenPrices
from ..calls.shared_spend import SharedSpendCap
from ..calls.spend import SpendCap, SpendGuard
from ..calls.work_hooks import unwatched_work
from ..cassettes.cassette import Cassette
from ..cassettes.files.owners import EVAL_OWNER, Owners
from ..cassettes.files.storage import read_if_sound
from ..cassettes.policy import CassettePolicy, CassetteResult, Fits
from ..config import LIST_OPTIONS, Config, ErrorConfig, load_config
from ..files import delete_file, shown, without_secret
from ..text import command_line
from ..transcript.model import Transcript
from . import naming, options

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
        self._collected = collected
        self._failed_tests = failed_tests
        self._adopted: dict[Path, Path] = {}
        self._peek = cache(read_if_sound)
        self._shown: dict[Path, str] = {}
        self._record_flag = options.record_flag(pytest_config)
        flags = pytest_config.option
        self.config: Config = load_config(pytest_config.rootpath).with_flags(
            record=flags.agentroute_record,
            max_spend=flags.agentroute_max_spend,
            max_age=flags.agentroute_max_age,
        )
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

    def finish_adoption(self, path: Path) -> None:
        """Delete the orphan whose recordings were just saved to `path`."""
        if (orphan := self._adopted.pop(path, None)) and path.exists():
            delete_file(orphan, up_to=self.config.cassettes)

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
            predecessor = partial(self._predecessor, path, owner)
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

    @cached_property
    def _leftovers(self) -> dict[Path, tuple[str, bool]]:
        """Each cassette that no collected test owns: its owner, and whether that is certainly gone."""
        owners = Owners(self.config.root, self.config.cassettes)
        collected = {naming.owner_of(item, self.config) for item in self._collected}
        return {
            path: (owner, owners.is_orphan(path))
            for path, owner in owners.by_cassette.items()
            if owner not in collected and not owner.startswith(EVAL_OWNER)
        }

    def _predecessor(self, path: Path, owner: str, fits: Fits) -> Transcript | None:
        function = owner.partition("[")[0]
        # A parameter that is not collected today may be on another machine, so its file is only copied.
        candidates = [
            (other, is_gone)
            for other, (other_owner, is_gone) in self._leftovers.items()
            if is_gone or other_owner.partition("[")[0] == function
        ]
        for other, is_gone in sorted(candidates, key=lambda candidate: candidate[0].name != path.name):
            if (transcript := self._peek(other)) and fits(transcript):
                del self._leftovers[other]
                if is_gone:
                    self._adopted[path] = other
                return transcript
        return None
