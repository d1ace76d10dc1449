"""Keeping secrets out of messages and logs, which no cassette's scrubber sees."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from .credentials import without_credentials
from .scrubber import Scrubber


def output_scrubber() -> Callable[[str], str]:
    """A function that takes out this process's credentials, and each secret that a text has shown so far."""
    # Not a cassette's own scrubber: what is logged must not change what is recorded.
    scrubber = Scrubber()
    return lambda text: without_credentials(scrubber.text(text))


@contextmanager
def printing_to_scrubbed_stderr() -> Iterator[None]:
    """In the block, all that Python prints, logs or warns goes to standard error, without its secrets."""
    stream = cast("TextIO", _ScrubbedStream(sys.stderr))
    with redirect_stderr(stream), redirect_stdout(stream):
        yield


class _ScrubbedStream:
    """Stands in for a text stream, and scrubs each write. A logging handler may keep it for good."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._scrub = output_scrubber()

    def write(self, text: str) -> int:
        # click writes bytes to learn whether a stream is binary, and expects the stream's own error.
        self._stream.write(self._scrub(text) if isinstance(text, str) else text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
