"""Ctrl-C while recording: the first lets the calls in flight reach the journal, and a second stops all.

SIGTERM counts as a first Ctrl-C, and never as a second. `timeout` sends it twice, and CI may send it a few
seconds after a Ctrl-C.
"""

from __future__ import annotations

import _thread
import asyncio
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any, NoReturn, Self

from .errors import ErrorCassette
from .sigterm import SigtermHandler, Terminated
from .spend import SpendCap

__tracebackhide__ = True

_POLL_SECONDS = 0.005
_SECONDS_TO_CLEAN_UP = 5
NOTICE = "\nWaiting for the calls in flight, so that they are kept. Ctrl-C now stops at once.\n"
INTERRUPTED = "The recording was interrupted. What was paid for is kept."

_landing = threading.Event()


def to_stderr(text: str) -> None:
    # Not through sys.stderr, which the interrupted code may be in the middle of using.
    with suppress(OSError):
        os.write(2, text.encode())


def is_landing(*, within: float = 0) -> bool:
    """Whether a Ctrl-C has been pressed once, and calls that were in flight then have yet to land.

    With `within`, it waits so many seconds for that to be so.
    """
    return _landing.wait(within) if within else _landing.is_set()


def wait_while_landing(has_landed: Callable[[], bool] = lambda: False) -> None:
    """After a first Ctrl-C, block until `has_landed`, or until every call has."""
    while is_landing() and not has_landed():
        time.sleep(_POLL_SECONDS)


class PatientCtrlC(SigtermHandler):
    """A `with` block in which the first Ctrl-C calls `wind_down`, and the interrupt is put off.

    `wind_down` runs in the signal handler. It returns False if there is nothing to wait for, and the
    interrupt then comes as usual. Otherwise it comes at the next Ctrl-C, or at the end of the block.
    A handler of the program's own is called at once, and only what it raises is put off. The block does
    nothing off the main thread, or about a signal that is ignored.
    """

    def __init__(self, wind_down: Callable[[], bool], say: Callable[[str], None] = to_stderr) -> None:
        self._wind_down, self._say = wind_down, say
        self._pid = os.getpid()
        self.was_pressed = False
        self._earlier: dict[int, Any] = {}
        """By signal, the handler whose place this has taken."""
        self._owed: Callable[[], object] | None = None
        """The interrupt that has been put off."""

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM) if _is_main_thread() else ():
            handler: object = signal.getsignal(number)
            if number == signal.SIGTERM:
                self.takes_default_sigterm = handler == signal.SIG_DFL
            if handler is not self and (callable(handler) or self.takes_default_sigterm):
                self._earlier[number] = handler
                signal.signal(number, self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            # An error may well have come of the Ctrl-C, which a terminal sends to subprocesses too.
            if kind is None or issubclass(kind, Exception):
                self.interrupt_if_owed()
        finally:
            self._owed = None
            for number, earlier in self._earlier.items():
                handler: object = signal.getsignal(number)
                if handler is self:  # Or else the program has installed one of its own since.
                    signal.signal(number, partial(_end_landing, earlier) if is_landing() else earlier)

    def __call__(self, number: int, frame: FrameType | None) -> None:
        """Handle the signal."""
        self.was_pressed = True
        if frame and _is_in_finalizer(frame):  # Python would drop the interrupt, and the paying go on.
            threading.Timer(_POLL_SECONDS, _send_to_main_thread, [number]).start()
        elif self._owed:
            self._on_second_signal(number)
        elif interrupt := self._interrupt_for(number, frame):
            if os.getpid() == self._pid and self._wind_down():
                self._owed = interrupt
                self._say(NOTICE)
            else:
                interrupt()

    def interrupt_if_owed(self) -> None:
        interrupt, self._owed = self._owed, None
        if interrupt:
            interrupt()

    def press(self) -> None:
        """Have the main thread handle a Ctrl-C, from any thread. Where that is ignored, it gets SIGTERM."""
        handler: object = signal.getsignal(signal.SIGINT)
        is_ignored = handler == signal.SIG_IGN and signal.SIGTERM in self._earlier
        _send_to_main_thread(signal.SIGTERM if is_ignored else signal.SIGINT)

    def terminate(self) -> NoReturn:
        """Stand in for SIGTERM's default action, and give the program a few seconds to clean up."""
        threading.Thread(target=_exit_soon, name="agentroute-sigterm", daemon=True).start()
        raise Terminated(Terminated.STATUS)

    def _on_second_signal(self, number: int) -> None:
        if number == signal.SIGTERM:
            return
        self.interrupt_if_owed()
        raise KeyboardInterrupt  # asyncio's handler only cancels a task, which may be in a blocking call.

    def _interrupt_for(self, number: int, frame: FrameType | None) -> Callable[[], object] | None:
        """What this Ctrl-C would have done to the program. None if its own handler lets it go on."""
        earlier = self._earlier[number]
        if earlier == signal.SIG_DFL:
            return self.terminate
        owner = getattr(getattr(earlier, "func", None), "__self__", None)
        if earlier is signal.default_int_handler or isinstance(owner, asyncio.Runner):
            return partial(earlier, number, frame)
        try:
            earlier(number, frame)
        except BaseException as error:
            return partial(_raise, error)
        return None


class _Landing(PatientCtrlC):
    """The one handler of all the `LandingCtrlC` blocks that are open, since they may end in any order.

    The first Ctrl-C holds back new calls and tools. A thread then waits for the calls in flight, and sends
    the second Ctrl-C itself.
    """

    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__(self._hold, say)
        self.blocks = 0
        """How many of them are on the main thread, which alone can remove a handler."""
        self._caps: list[SpendCap] = []
        self._held: list[SpendCap] = []

    @classmethod
    def installed(cls) -> _Landing | None:
        handler: object = signal.getsignal(signal.SIGINT)
        if not callable(handler):
            handler = signal.getsignal(signal.SIGTERM)
        return handler if isinstance(handler, cls) and handler._pid == os.getpid() else None

    def add(self, cap: SpendCap) -> None:
        self._caps.append(cap)
        if self._owed:
            self._held.append(cap)
            cap.is_held = True

    def remove(self, cap: SpendCap) -> None:
        self._caps.remove(cap)

    def interrupt_if_owed(self) -> None:
        if self._owed:
            for cap in self._held:  # The threads that it holds back have to end too.
                cap.stop(ErrorCassette(INTERRUPTED))
        super().interrupt_if_owed()

    def terminate(self) -> NoReturn:
        for cap in self._caps:  # Code that swallows the interrupt must not go on paying.
            cap.stop(ErrorCassette(INTERRUPTED))
        super().terminate()

    def _on_second_signal(self, number: int) -> None:
        if not is_landing():
            self.interrupt_if_owed()
        elif number == signal.SIGINT:
            _landing.clear()
            super()._on_second_signal(number)

    def _hold(self) -> bool:
        if self._held or not any(cap.has_calls_in_flight for cap in self._caps):
            _landing.clear()
            return False
        self._held = self._caps.copy()
        for cap in self._held:
            cap.is_held = True
        _landing.set()
        threading.Thread(target=self._interrupt_once_landed, name="agentroute-ctrl-c", daemon=True).start()
        return True

    def _interrupt_once_landed(self) -> None:
        time.sleep(_POLL_SECONDS)
        wait_while_landing(lambda: not any(cap.has_calls_in_flight for cap in self._held))
        _landing.clear()
        if self._owed:
            self.press()


class LandingCtrlC:
    """A `with` block in which the first Ctrl-C waits for the live calls that are made under `cap`.

    Off the main thread, it does so only while another such block is open on the main one.
    """

    def __init__(self, cap: SpendCap, say: Callable[[str], None] = to_stderr) -> None:
        self._cap = cap
        self._handler = _Landing.installed() or _Landing(say)

    @property
    def was_pressed(self) -> bool:
        return self._handler.was_pressed

    def press(self) -> None:
        """Have the main thread handle a Ctrl-C, from any thread."""
        self._handler.press()

    def interrupt_if_owed(self) -> None:
        """Put the interrupt off no longer. A cassette still waits for a subprocess's calls as it closes."""
        self._handler.interrupt_if_owed()

    def __enter__(self) -> Self:
        handler, self._is_on_main_thread = self._handler, _is_main_thread()
        handler.add(self._cap)
        if self._is_on_main_thread:
            handler.blocks += 1
            if handler.blocks == 1:
                handler.__enter__()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        handler = self._handler
        handler.remove(self._cap)
        if self._is_on_main_thread:
            handler.blocks -= 1
            if not handler.blocks:
                handler.__exit__(kind)


def _end_landing(earlier: Any, number: int, frame: FrameType | None) -> None:
    """Handles a second Ctrl-C after the block, whose cassette may be yet to wait for a subprocess's calls."""
    if number == signal.SIGINT or not is_landing():
        _landing.clear()
        signal.signal(number, earlier)
        signal.raise_signal(number)


def _exit_soon() -> None:
    """Code may swallow the interrupt, as uvicorn does, or wait for a thread. The journal has every reply."""
    wait_while_landing()
    threading.Event().wait(_SECONDS_TO_CLEAN_UP)  # A test may have put a mock in place of `time.sleep`.
    os._exit(Terminated.STATUS)


def _raise(error: BaseException) -> None:
    raise error


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _is_in_finalizer(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__")
    ends_an_import = module == "importlib._bootstrap" and frame.f_code.co_name == "cb"
    if ends_an_import or module in ("weakref", "_weakrefset"):
        return True
    return any(each.f_code.co_name == "__del__" for each, _ in traceback.walk_stack(frame))


def _send_to_main_thread(number: int) -> None:
    main = threading.main_thread().ident
    if main and hasattr(signal, "pthread_kill"):  # A real signal also ends a blocking call.
        signal.pthread_kill(main, number)
    else:
        _thread.interrupt_main(signal.Signals(number))
