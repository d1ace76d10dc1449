"""The `cassette` fixture."""

from __future__ import annotations

import inspect
from typing import Any

import pytest

from .host import PytestHost
from .slot import Slot


def current_slot(request: pytest.FixtureRequest) -> Slot:
    host = request.config.pluginmanager.get_plugin("agentroute-host")
    assert isinstance(host, PytestHost)
    return host.slots[0]


@pytest.fixture
def cassette(request: pytest.FixtureRequest) -> Any:
    """This test's cassette, for its `trace`. Asking for it records HTTP made outside agents too."""
    slot = current_slot(request)
    definitions = request.node._fixtureinfo.name2fixturedefs if hasattr(request.node, "_fixtureinfo") else {}
    if len(definitions.get("cassette", ())) > 1:
        # Another plugin has a `cassette` fixture, perhaps for every test. Those marked for it get theirs.
        if request.node.get_closest_marker("vcr"):
            return request.getfixturevalue("cassette")
        if not _is_asked_for(request.node, definitions):
            return None
    if slot.is_live:
        pytest.fail("A test marked `live` has no cassette. Drop the marker or the fixture.", pytrace=False)
    opened = slot.cassette()
    opened.covers_http = True
    return opened


def _is_asked_for(item: pytest.Function, definitions: dict[str, Any]) -> bool:
    askers = [
        inspect.signature(item.function).parameters,
        *(mark.args for mark in item.iter_markers("usefixtures")),
    ]
    askers += [known[-1].argnames for known in definitions.values()]
    return any("cassette" in names for names in askers)
