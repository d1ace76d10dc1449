"""Noticing that a call which was not recorded may come from a loop that runs until a time of the clock."""

from __future__ import annotations

import inspect
import re
from contextlib import suppress
from traceback import walk_stack

from ..libraries import is_library_frame, place_of

_CLOCK = re.compile(r"\b((?:\w+\.)*(?:monotonic|perf_counter|time|datetime\.(?:utc)?now)(?:_ns)?)\(")
_LOOP = re.compile(r"^\s*(?:while|for|async for)\b", re.MULTILINE)


def advice_on_clock() -> str:
    """What to do if a function of the project's on this stack has a loop and reads the clock. Else ""."""
    for frame, _ in walk_stack(inspect.currentframe()):
        code = frame.f_code
        if is_library_frame(frame):
            continue
        with suppress(OSError):  # Its source may not be there.
            source = inspect.getsource(code)
            if _LOOP.search(source) and "recorded(" not in source and (clock := _CLOCK.search(source)):
                return (
                    f"{place_of(code)} reads the clock, and calls take no time in a replay. If the clock "
                    f"ends its loop, read it through agentroute.recorded({clock[1]}), and record again."
                )
    return ""
