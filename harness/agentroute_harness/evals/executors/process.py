"""A worker's process, and the pipes to it and from it.

This uses `subprocess`, because `multiprocessing` may not start a child inside a Dask worker, and because one
crash in its pool ends every other process along with the paid calls that they have in flight.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

from ...cassettes.errors import ErrorCassette
from .messages import Answer, Ended, Orphaned, pack

GRACE_SECONDS = 5.0
"""How long a worker has to close its cassettes, once it is told to stop."""

_WAIT_SECONDS = 0.25


class WorkerProcess:
    """A new interpreter that runs `worker.py`, so that it inherits no module, thread or lock.

    It stops when its input closes, and so never outlives the process that started it. On a cluster, it is
    given as its one argument a `folder` in which to make its copy of the project.
    """

    def __init__(self, folder: str = "") -> None:
        warnings = [f"-W{option}" for option in sys.warnoptions]
        self._process = subprocess.Popen(
            [sys.executable, "-P", *warnings, "-m", f"{__package__}.worker", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the command, which stops its workers in order.
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._said: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._listen, name="agentroute-worker", daemon=True).start()

    def exchange(self, orders: bytes, gather_seconds: float) -> list[bytes]:
        """Send packed messages, and return what the worker says in `gather_seconds`, or else soon after."""
        _write(self._input, orders)
        time.sleep(gather_seconds)
        try:
            said = [self._said.get(timeout=_WAIT_SECONDS)]
        except Empty:
            # A child that it forked can keep the pipe open after its death.
            code = self._process.poll()
            return [] if code is None else [pack(Ended(code))]
        return said + [self._said.get() for _ in range(self._said.qsize())]

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._input.close()

    def _listen(self) -> None:
        with self._output:
            for message in _read(self._output):
                self._said.put(message)
        self._said.put(pack(Ended(self._process.wait())))


class Channel:
    """The worker's end of the pipes. It takes over stdin and stdout, to keep them from the user's code.

    Any thread may send or ask. What the command sends unasked arrives in `orders`, which ends with None.
    """

    def __init__(self) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.orders: SimpleQueue[Any] = SimpleQueue()
        self._answers: SimpleQueue[Answer | None] = SimpleQueue()
        self._sending, self._asking = threading.Lock(), threading.Lock()
        self._pid = os.getpid()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: object) -> None:
        if os.getpid() != self._pid:  # A forked child would garble what its parent is sending.
            return
        # Packed twice, so that a Dask worker can pass it on without unpacking the message itself.
        data = pickle.dumps(pack(message))
        with self._sending:
            _write(self._output, data)

    def ask(self, question: object) -> Any:
        """The answer, which also shows that the command has taken in everything sent before the question."""
        if os.getpid() != self._pid:
            raise ErrorCassette("A forked process cannot record on a cluster. Use threads.")
        with self._asking:
            self.send(question)
            answer = self._answers.get()
            if answer is None:
                self._answers.put(None)  # For the next to ask.
                raise ErrorCassette("The run was stopped.")
        if isinstance(answer.value, Exception):
            raise answer.value
        return answer.value

    def _listen(self) -> None:
        for message in _read(self._input):
            if message is None:
                break
            if isinstance(message, Orphaned):
                self._answers.put(None)
            (self._answers if isinstance(message, Answer) else self.orders).put(message)
        self.orders.put(None)
        self._answers.put(None)
        # A target that blocks must not keep the process alive.
        time.sleep(GRACE_SECONDS)
        os._exit(1)


def _write(pipe: IO[bytes], data: bytes) -> None:
    with suppress(OSError, ValueError):  # The other side has gone, which the reader finds out.
        pipe.write(data)
        pipe.flush()


def _read(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):  # A kill may cut the last message short.
        while True:
            yield pickle.load(pipe)
