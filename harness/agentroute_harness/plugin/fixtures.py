"""The `cassette` fixture."""

from __future__ import annotations

from typing import Any

import pytest

from .runner import PytestRunner
from .scopes import CassetteScope, is_for_a_rival


def current_scope(request: pytest.FixtureRequest) -> CassetteScope:
    runner = request.config.pluginmanager.get_plugin("agentroute-runner")
    assert isinstance(runner, PytestRunner)
    return runner.scopes[0]


@pytest.fixture
def cassette(request: pytest.FixtureRequest) -> Any:
    """This test's cassette, for its `trace`. Asking for it records HTTP made outside agents too."""
    scope = current_scope(request)
    if is_for_a_rival(request.node):
        return request.getfixturevalue("cassette") if request.node.get_closest_marker("vcr") else None
    if scope.is_live:
        pytest.fail("A test marked `live` has no cassette. Drop the marker or the fixture.", pytrace=False)
    opened = scope.cassette()
    opened.cover_http()
    return opened
