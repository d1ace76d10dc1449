"""When a rule of the whole suite looks at the samples, and when it asks for another round of them."""

from __future__ import annotations

import math
from dataclasses import dataclass

_SHARD_MARGIN = 2.0
"""How many standard deviations of the other shards' noise a shard allows for."""


@dataclass(frozen=True)
class Look:
    """A point at which a rule fails the suite, lets it pass, or asks for more samples."""

    rounds: int
    """How many samples every case has by then, when each starts with one."""
    share: float
    """The part of the rule's level that is spent here. A rule's shares add up to 1."""
    least_z: float = math.inf
    """More samples are taken if the change is above this many standard deviations."""

    def wants_more(self, z: float, change: float, sd: float, least_change: float, part: float) -> bool:
        """Whether a change is both large enough and unlikely enough to be worth more samples.

        `sd` is the change's standard deviation if the agent is the same as before.
        A shard, which has only `part` of the cases, cannot know what the merge will want. It also goes on
        if the other shards' noise could well carry the whole suite over the line.
        """
        if not sd:
            return False
        if z > self.least_z and change > least_change:
            return True
        whole_z = z * math.sqrt(part) + _SHARD_MARGIN * math.sqrt(1 - part)
        whole_sd = sd * math.sqrt(part)
        return whole_z > self.least_z and whole_z * whole_sd > least_change


RATE_LOOKS = (Look(1, 0.1, 1.1), Look(2, 0.1, 1.4), Look(3, 0.2, 1.7), Look(5, 0.6))
AMOUNT_LOOKS = (
    Look(1, 0.05, 1.1),
    Look(2, 0.05, 1.3),
    Look(3, 0.1, 1.6),
    Look(5, 0.55, 2.0),
    Look(10, 0.25),
)
