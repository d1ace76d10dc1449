"""What SIGTERM raises while a recording handles it, and keeping that handler from forked processes."""

from __future__ import annotations

import os
import signal
import threading

__tracebackhide__ = True

_forking = threading.local()


class Terminated(SystemExit, KeyboardInterrupt):
    """SIGTERM has ended a recording. Code takes it for a Ctrl-C, and if none catches it the exit is quiet."""

    STATUS = 128 + signal.SIGTERM
    """A shell's exit code for a process that the signal has ended."""


class SigtermHandler:
    """The base of handlers that take the place of SIGTERM's default action, in their own process only."""

    takes_default_sigterm = False
    """False where the program has a handler of its own, which a forked process keeps."""


def _block_for_fork() -> None:
    """Python drops a signal that reaches a new process before it has set itself up."""
    handler = signal.getsignal(signal.SIGTERM)
    is_ours = isinstance(handler, SigtermHandler) and handler.takes_default_sigterm
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]) if is_ours else None


def _unblock() -> None:
    if (mask := getattr(_forking, "mask", None)) is not None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _restore_in_child() -> None:
    """`multiprocessing` ends its workers with SIGTERM, and counts on their dying at once."""
    if getattr(_forking, "mask", None) is not None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _unblock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_block_for_fork, after_in_parent=_unblock, after_in_child=_restore_in_child)
