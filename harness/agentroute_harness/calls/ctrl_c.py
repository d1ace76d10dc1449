"""Ctrl-C while recording: the first lets the calls in flight reach the journal, and a second stops all."""

from __future__ import annotations

import _thread
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Self

from .errors import ErrorCassette
from .spend import SpendCap

__tracebackhide__ = True

_POLL_SECONDS = 0.005
NOTICE = "\nWaiting for the calls in flight, so that they are kept. Ctrl-C again stops at once.\n"


def to_stderr(text: str) -> None:
    # Not through sys.stderr, which the interrupted code may be in the middle of using.
    with suppress(OSError):
        os.write(2, text.encode())


class PatientCtrlC:
    """A `with` block in which the first Ctrl-C calls `wind_down`, in place of raising KeyboardInterrupt.

    `wind_down` runs in the signal handler. It returns False if there is nothing to wait for, and the
    interrupt is then raised as usual. Otherwise it is raised at the next Ctrl-C, or at the end of the block.
    The block does nothing off the main thread, or where the program has a handler of its own.
    """

    def __init__(self, wind_down: Callable[[], bool], say: Callable[[str], None] = to_stderr) -> None:
        self._wind_down, self._say = wind_down, say
        self._pid = os.getpid()
        self.was_pressed = False
        self._is_installed = False
        self._is_owed = False
        """Whether an interrupt has been put off, and not raised yet."""

    def __enter__(self) -> Self:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._on_signal)
            self._is_installed = True
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if self._is_owed and kind is None:
                self._interrupt()
        finally:
            self._is_owed = False
            if self._is_installed:
                signal.signal(signal.SIGINT, signal.default_int_handler)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self.was_pressed = True
        if frame and _is_in_finalizer(frame):  # Python would drop the interrupt, and the paying go on.
            threading.Timer(_POLL_SECONDS, press_ctrl_c).start()
            return
        if self._is_owed or os.getpid() != self._pid or not self._wind_down():
            self._interrupt()
        self._is_owed = True
        self._say(NOTICE)

    def _interrupt(self) -> None:
        self._is_owed = False
        raise KeyboardInterrupt


class LandingCtrlC(PatientCtrlC):
    """For a process that makes its own live calls, under `cap`.

    The first Ctrl-C holds back new calls and tools. A thread then waits for the calls in flight, and sends
    the second Ctrl-C itself.
    """

    def __init__(self, cap: SpendCap, say: Callable[[str], None] = to_stderr) -> None:
        super().__init__(self._hold, say)
        self._cap = cap

    def _hold(self) -> bool:
        if self._cap.is_held or not self._cap.has_calls_in_flight:
            return False
        self._cap.is_held = True
        threading.Thread(target=self._interrupt_once_landed, name="agentroute-ctrl-c", daemon=True).start()
        return True

    def _interrupt_once_landed(self) -> None:
        time.sleep(_POLL_SECONDS)
        while self._cap.has_calls_in_flight:
            time.sleep(_POLL_SECONDS)
        if self._is_owed:
            press_ctrl_c()

    def _interrupt(self) -> None:
        if self._cap.is_held:  # The threads that it holds back have to end too.
            self._cap.stop(ErrorCassette("The recording was interrupted."))
        super()._interrupt()


def _is_in_finalizer(frame: FrameType) -> bool:
    if frame.f_globals.get("__name__") in ("weakref", "_weakrefset"):
        return True
    return any(each.f_code.co_name == "__del__" for each, _ in traceback.walk_stack(frame))


def press_ctrl_c() -> None:
    """Have the main thread handle a Ctrl-C, from any thread."""
    main = threading.main_thread().ident
    if main and hasattr(signal, "pthread_kill"):  # A real signal also ends a blocking call.
        signal.pthread_kill(main, signal.SIGINT)
    else:
        _thread.interrupt_main()
