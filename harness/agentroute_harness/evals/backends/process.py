"""A worker's process, and the pipes to it."""

from __future__ import annotations

import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO

from .messages import Ended, Started, pack

GRACE_SECONDS = 5.0
"""How long a worker has to close its cassettes once it is told to stop."""

_HEADER = 8


def write_frame(pipe: IO[bytes], frame: bytes) -> None:
    with suppress(OSError, ValueError):  # The other side has gone, which the reader reports.
        pipe.write(len(frame).to_bytes(_HEADER) + frame)
        pipe.flush()


def read_frames(pipe: IO[bytes]) -> Iterator[bytes]:
    while len(header := pipe.read(_HEADER)) == _HEADER:
        size = int.from_bytes(header)
        if len(frame := pipe.read(size)) == size:
            yield frame


class WorkerProcess:
    """A new interpreter, so that it inherits no module, thread or lock. It stops when its input closes."""

    def __init__(self, *arguments: str) -> None:
        warnings = [f"-W{option}" for option in sys.warnoptions]
        self._process = subprocess.Popen(
            [sys.executable, "-P", *warnings, "-m", f"{__package__}.worker", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the coordinator, which stops its workers in order.
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def listen(self, on_frame: Callable[[bytes], None], then: Callable[[], None] = lambda: None) -> None:
        """Pass on each of its messages, between `Started` and `Ended`, from another thread."""

        def read() -> None:
            on_frame(pack(Started()))
            with self._output:
                for frame in read_frames(self._output):
                    on_frame(frame)
            self.stop()
            on_frame(pack(Ended(self._process.wait())))
            then()

        threading.Thread(target=read, name="agentroute-pipe", daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def send(self, frame: bytes) -> None:
        write_frame(self._input, frame)

    def stop(self) -> None:
        with suppress(OSError):
            self._input.close()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self.stop()
