"""What a test runner tells a `use_cassette` block. The plugin loads this, so it stays light."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from ..calls.current import Runner

if TYPE_CHECKING:
    from ..config import Config
    from .policy import CassettePolicy


class CassetteRunner(Runner, ABC):
    """A runner whose flags and spend cap also hold for the `use_cassette` blocks in the code that it runs."""

    @abstractmethod
    def block_defaults(self) -> tuple[Config, CassettePolicy]:
        """The settings and the policy for a block that opens now."""
