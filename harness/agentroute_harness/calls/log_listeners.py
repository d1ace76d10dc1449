"""Who is told of each log of runs. The pytest plugin loads this in every run, so it imports nothing."""

from collections.abc import Callable
from typing import Any

log_listeners: list[Callable[[Any], None]] = []
"""Each is called with a `RunLog` as it is made, and whenever a run begins in it, on any thread."""
