"""Passing on what the child of `agentroute proxy` prints, without this machine's credentials."""

from __future__ import annotations

import os
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import IO

from ..secrets import without_credentials

_STDOUT, _STDERR = 1, 2
_ENDS_OF_WORDS = (*b" \t\r\n\"',", b"..")
"""Two dots are in no key, and a row of them shows progress."""
_CHUNK_BYTES = 2**16
_MOST_CHUNKS_WAITING = 16
_POLL_SECONDS = 0.005
_PAUSE_SECONDS = 0.5
"""How long the rest of a word is waited for, and the end of a pipe that the child has left to another."""


@contextmanager
def scrubbed_process(
    command: Sequence[str], environment: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """Start `command`, which must have ended when the block does. All its output has then been passed on.

    It keeps a terminal, so that prompts, colours and debuggers work. In CI, a terminal is a log.
    """
    stdout, stderr = (subprocess.PIPE if _is_kept(each) else None for each in (_STDOUT, _STDERR))
    if stdout and stderr and os.path.sameopenfile(_STDOUT, _STDERR):
        stderr = subprocess.STDOUT  # One pipe keeps their order.
    process = subprocess.Popen(command, env=environment, stdout=stdout, stderr=stderr, bufsize=0)
    pipes = {_STDOUT: process.stdout, _STDERR: process.stderr}
    relays = [_Relay(pipe, target) for target, pipe in pipes.items() if pipe]
    yield process
    for relay in relays:
        relay.finish()


def _is_kept(descriptor: int) -> bool:
    """Whether what is written there may be stored, as in a file or a CI job's log."""
    return not os.isatty(descriptor) or bool(os.environ.get("CI"))


class _Relay:
    """Copies one of the child's pipes to a descriptor, byte for byte but for the credentials.

    One thread reads and another writes, and a queue lies between them. A key may arrive in two pieces, so
    the last word is held until more comes or the child pauses.
    """

    def __init__(self, pipe: IO[bytes], target: int) -> None:
        self._pipe, self._target = pipe, target
        self._chunks: SimpleQueue[bytes] = SimpleQueue()
        """An empty one marks the end."""
        self._has_child_ended = False
        self._failure: OSError | None = None
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._reader.start()
        self._writer.start()

    def finish(self) -> None:
        """Pass on the rest. Raises OSError if some could not be written, which the child may never learn."""
        self._has_child_ended = True
        self._reader.join(2 * _PAUSE_SECONDS)
        self._chunks.put(b"")
        self._writer.join()
        if self._failure and not isinstance(self._failure, BrokenPipeError):
            raise self._failure

    def _read(self) -> None:
        with self._pipe:  # Closing it tells the child when the output has nowhere to go, as after `| head`.
            while not self._failure and (chunk := self._pipe.read(_CHUNK_BYTES)):
                self._chunks.put(chunk)
                while self._chunks.qsize() > _MOST_CHUNKS_WAITING and not self._has_child_ended:
                    time.sleep(_POLL_SECONDS)
        self._chunks.put(b"")

    def _write(self) -> None:
        held = b""
        while True:
            try:
                chunk = self._chunks.get(timeout=_PAUSE_SECONDS if held else None)
            except Empty:
                self._pass_on(held)
                held = b""
                continue
            data = held + chunk
            cut = max(map(data.rfind, _ENDS_OF_WORDS)) + 1
            if not chunk or len(data) - cut > _CHUNK_BYTES:
                cut = len(data)
            self._pass_on(data[:cut])
            held = data[cut:]
            if not chunk:
                return

    def _pass_on(self, data: bytes) -> None:
        data = without_credentials(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        while data and not self._failure:
            try:
                data = data[os.write(self._target, data) :]
            except BlockingIOError:  # Another process may have made a shared pipe non-blocking.
                time.sleep(_POLL_SECONDS)
            except OSError as error:
                self._failure = error
