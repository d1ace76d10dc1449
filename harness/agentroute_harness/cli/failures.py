"""How a command ends when its input is bad, or the disk is full."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import click


class BadInput(click.ClickException):
    exit_code = 2


class NoVerdict(click.ClickException):
    exit_code = 3


@contextmanager
def bad_input_exits() -> Iterator[None]:
    """Turn the harness's own errors into a scrubbed message and exit code 2, or 3 for a full disk."""
    from ..cassettes.errors import ErrorCassette
    from ..config import ErrorConfig
    from ..evals.errors import ErrorSuite
    from ..secrets import Scrubber
    from ..text import visible

    try:
        yield
    except BrokenPipeError:
        raise
    except (ErrorConfig, ErrorSuite, ErrorCassette, OSError) as error:
        scrubber = Scrubber()
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise (NoVerdict if is_full else BadInput)(visible(scrubber.text(str(error)))) from None
