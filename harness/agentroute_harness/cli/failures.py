"""How a command ends when its input is bad, or the disk is full."""

from __future__ import annotations

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click


class BadInput(click.ClickException):
    """Ends the command because a flag, a file or a suite is wrong."""

    exit_code = 2


class NoVerdict(click.ClickException):
    """Ends the command because it could not finish, which says nothing of the agent."""

    exit_code = 3


class Commands(click.Group):
    """A group whose commands end with a message, and no traceback, when their output cannot be written."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                _flush_output()
        except OSError:
            with bad_input_exits():
                raise


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        raise  # click ends the command quietly.
    except OSError:
        with suppress(OSError):
            sys.stdout.close()  # Or else Python tries again as it ends, and exits with 120.
        raise


@contextmanager
def bad_input_exits() -> Iterator[None]:
    """Turn the harness's own errors into a scrubbed message and exit code 2, or 3 for a full disk."""
    from ..cassettes.errors import ErrorCassette, ErrorCassetteWrite
    from ..config import ErrorConfig
    from ..evals.errors import ErrorSuite
    from ..secrets import output_scrubber
    from ..text import visible

    try:
        yield
    except BrokenPipeError:
        raise
    except (ErrorConfig, ErrorSuite, ErrorCassette, OSError) as error:
        message = visible(output_scrubber()(". ".join([str(error), *getattr(error, "__notes__", ())])))
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if is_full or isinstance(error, ErrorCassetteWrite):
            raise NoVerdict(message) from None
        raise BadInput(message) from None
