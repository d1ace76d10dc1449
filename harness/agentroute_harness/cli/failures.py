"""How a command ends when its input is bad."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import click


class BadInput(click.ClickException):
    exit_code = 2


@contextmanager
def bad_input_exits() -> Iterator[None]:
    """Turn the harness's own errors into a scrubbed message and exit code 2."""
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
        raise BadInput(visible(scrubber.text(str(error)))) from None
