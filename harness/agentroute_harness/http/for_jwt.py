"""The hook on PyJWT and python-jose, which refuses to record code that verifies a server's token."""

from __future__ import annotations

from typing import Any

from ..calls import current
from ..cassettes.cassette import Cassette
from ..cassettes.errors import ErrorCassette
from ..cassettes.tools import nested_runs
from ..files import shown

__tracebackhide__ = True


def verify(original: Any, *arguments: Any, **options: Any) -> Any:
    """A cassette keeps no signature, so what passes now would fail in every replay."""
    cassette = current.cassette(may_open=False)
    if isinstance(cassette, Cassette) and nested_runs(cassette.session) is None:
        signed = next((each for each in arguments if isinstance(each, bytes)), b"")
        if signed.decode("latin-1") in cassette.scrubber.server_tokens:
            raise cassette.session.problem(
                ErrorCassette(
                    f"The signature of a server's JWT is being verified, and {shown(cassette.session.path)} "
                    "holds no secrets, so a replay could not do that.\n"
                    "  Fetch and verify the token in one function or tool that is marked as recorded."
                )
            )
    return original(*arguments, **options)
