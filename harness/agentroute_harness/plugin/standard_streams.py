"""Keeping credentials out of what reaches the terminal with no report between, as under `pytest -s`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial, update_wrapper

import pytest

from .met_secrets import may_have_used_a_key


def scrub_standard_streams(config: pytest.Config) -> None:
    """Call it while pytest is not capturing. It lasts until the run ends.

    Only each stream's `write` is replaced. So pdb and `input` still find a terminal, and a logging handler
    that already holds the stream is covered.
    """
    for stream in (sys.stdout, sys.stderr):
        own = getattr(stream, "__dict__", None)
        if own is not None and "write" not in own:
            own["write"] = update_wrapper(partial(_write, stream.write), stream.write)
            config.add_cleanup(partial(own.pop, "write", None))


def _write(write: Callable[[str], int], text: str) -> int:
    # click writes bytes to learn whether a stream is binary, and expects the stream's own error.
    if not isinstance(text, str) or text.isspace() or not may_have_used_a_key():
        return write(text)

    from ..secrets import without_credentials

    write(without_credentials(text))
    return len(text)
