"""The `cassette` fixture."""

from __future__ import annotations

from typing import Any

import pytest

from .host import PytestHost
from .slot import Slot, is_for_a_rival


def current_slot(request: pytest.FixtureRequest) -> Slot:
    host = request.config.pluginmanager.get_plugin("agentroute-host")
    assert isinstance(host, PytestHost)
    return host.slots[0]


@pytest.fixture
def cassette(request: pytest.FixtureRequest) -> Any:
    """This test's cassette, for its `trace`. Asking for it records HTTP made outside agents too."""
    slot = current_slot(request)
    if is_for_a_rival(request.node):
        return request.getfixturevalue("cassette") if request.node.get_closest_marker("vcr") else None
    if slot.is_live:
        pytest.fail("A test marked `live` has no cassette. Drop the marker or the fixture.", pytrace=False)
    opened = slot.cassette()
    opened.covers_http = True
    return opened
