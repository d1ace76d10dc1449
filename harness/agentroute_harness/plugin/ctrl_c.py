"""Ctrl-C or SIGTERM in a pytest run that records, with or without xdist."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Generator
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
from filelock import FileLock

from ..calls.ctrl_c import NOTICE, LandingCtrlC, PatientCtrlC, is_landing, to_stderr
from ..calls.spend import SpendCap

_POLL_SECONDS = 0.05
_SECONDS_TO_STOP = 3


class CtrlC:
    """The hook that lets the calls in flight land before a Ctrl-C ends the run.

    xdist's controller makes no calls. It leaves a file that tells its workers, and waits until each has
    let go of the lock that it holds while it runs tests.
    """

    def __init__(
        self, config: pytest.Config, cap: SpendCap, shared_folder: Callable[[], Path | None]
    ) -> None:
        self._config, self._cap, self._shared_folder = config, cap, shared_folder
        self._landing: LandingCtrlC | None = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        folder = self._shared_folder()
        if folder is None:
            with LandingCtrlC(self._cap, self._say) as self._landing:
                return (yield)
        sign = folder / "interrupted"
        if not hasattr(self._config, "workerinput"):
            with PatientCtrlC(lambda: self._wait_for_workers(sign)):
                return (yield)
        has_ended = threading.Event()
        running = FileLock(folder / f"{os.getpid()}.running")
        with running, LandingCtrlC(self._cap, lambda notice: None) as self._landing:
            threading.Thread(target=_watch, args=(sign, self._landing, has_ended), daemon=True).start()
            try:
                return (yield)
            finally:
                has_ended.set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self) -> None:
        """A test whose subprocess has had the Ctrl-C too has neither passed nor failed."""
        if self._landing:
            self._landing.interrupt_if_owed()

    def _wait_for_workers(self, sign: Path) -> bool:
        """This blocks xdist, which would report each worker that ends as a crash, and replace it."""
        signal.signal(signal.SIGINT, signal.default_int_handler)  # For the second Ctrl-C.
        signal.signal(signal.SIGTERM, lambda *_: None)
        with suppress(OSError):
            sign.touch()
            self._say(NOTICE)
            for lock in sign.parent.glob("*.running"):
                with FileLock(lock):
                    pass
        return False

    def _say(self, notice: str) -> None:
        capture = self._config.pluginmanager.getplugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            to_stderr(notice)


def _watch(sign: Path, ctrl_c: LandingCtrlC, has_ended: threading.Event) -> None:
    """Pass on a Ctrl-C that only the controller got. A terminal sends it to every process."""
    while not sign.exists():
        if has_ended.wait(_POLL_SECONDS):
            return
    if not has_ended.wait(_POLL_SECONDS) and not ctrl_c.was_pressed:
        ctrl_c.press()
    # Some code swallows an interrupt. This worker would then go on, and the controller wait for ever.
    was_landing = False
    while not has_ended.wait(_SECONDS_TO_STOP):
        if not (was_landing or is_landing()):
            ctrl_c.press()
        was_landing = is_landing()
