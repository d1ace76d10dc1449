"""How a fake finds the current test's cassette. The pytest plugin fills this in, so it imports nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..cassettes.cassette import Cassette

cassette_finders: list[Callable[[], Cassette | None]] = []
