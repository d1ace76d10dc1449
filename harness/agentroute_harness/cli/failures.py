"""How a command ends when its input is bad, or the disk is full."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import click


class BadInput(click.ClickException):
    """Ends the command because a flag, a file or a suite is wrong."""

    exit_code = 2


class NoVerdict(click.ClickException):
    """Ends the command because it could not finish, which says nothing of the agent."""

    exit_code = 3


@contextmanager
def bad_input_exits() -> Iterator[None]:
    """Turn the harness's own errors into a scrubbed message and exit code 2, or 3 for a full disk."""
    from ..cassettes.errors import ErrorCassette, ErrorCassetteWrite
    from ..config import ErrorConfig
    from ..evals.errors import ErrorSuite
    from ..secrets import Scrubber
    from ..text import visible

    try:
        yield
    except BrokenPipeError:
        raise
    except (ErrorConfig, ErrorSuite, ErrorCassette, OSError) as error:
        message = visible(Scrubber().text(str(error)))
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if is_full or isinstance(error, ErrorCassetteWrite):
            raise NoVerdict(message) from None
        raise BadInput(message) from None
