"""What a pytest run that may pay for calls sets up before its first test, and tidies after its last."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..calls.sigterm import Terminated
from .full_disk import NO_VERDICT
from .runner import PytestRunner

if TYPE_CHECKING:
    from ..cassettes.files.renewal import Renewal


class RecordingRun:
    """The hooks that check the flags, see to Ctrl-C, and carry on an unfinished `--rerecord`.

    There is one for each pytest process. Under xdist, the controller's gives every worker the same starting
    time and a folder, in which they keep one spend cap and hear of a Ctrl-C.
    """

    def __init__(self, runner: PytestRunner) -> None:
        self.renewal: Renewal | None = None
        """The progress of a `--rerecord`. Workers have none."""
        self._runner, self._config = runner, runner.config
        self._from_controller: dict[str, Any] = getattr(runner.config, "workerinput", {})
        self._own_folder: tempfile.TemporaryDirectory[str] | None = None
        self._signal_status: int | None = None
        runner.started = self._from_controller.get("agentroute_started", runner.started)

    def pytest_sessionstart(self) -> None:
        runner, flags = self._runner, self._config.option
        given = flags.agentroute_record or flags.agentroute_max_age or os.environ.get("AGENTROUTE_RECORD")
        if given in (None, "", "none") and flags.agentroute_max_spend is None:
            return
        try:
            mode = runner.factory.config.record
        except ValueError as error:
            raise pytest.UsageError(str(error)) from None
        runner.is_recording = mode != "none"
        if runner.is_recording:
            from .ctrl_c import CtrlC

            plugin = CtrlC(self._config, runner.factory.spend, self._shared_folder)
            self._config.pluginmanager.register(plugin, "agentroute-ctrl-c")
        if mode == "all" and not self._from_controller:
            self._begin_renewal()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self._own_folder = self._own_folder or tempfile.TemporaryDirectory()
        node.workerinput["agentroute_started"] = self._runner.started
        node.workerinput["agentroute_folder"] = self._own_folder.name

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if isinstance(excinfo.value, Terminated):
            self._signal_status = Terminated.STATUS

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        session.exitstatus = self._signal_status or session.exitstatus

    def pytest_unconfigure(self) -> None:
        if self._own_folder:
            self._own_folder.cleanup()
        if self._runner.is_recording and not self._from_controller:
            from ..cassettes.files.bundles import tidy_shared

            tidy_shared(self._runner.factory.config.cassettes)

    def _begin_renewal(self) -> None:
        from ..cassettes.files.renewal import Renewal

        factory, flags = self._runner.factory, self._config.option
        command = repr((self._config.args, flags.keyword, flags.markexpr))
        try:
            self.renewal = Renewal(factory.config.cassettes, command)
        except OSError as error:
            pytest.exit(f"Nothing can be recorded: {error}", NO_VERDICT)
        self._runner.started = factory.started = self.renewal.began

    def _shared_folder(self) -> Path | None:
        """The folder that xdist's processes share, or None without xdist."""
        folder = self._own_folder.name if self._own_folder else self._from_controller.get("agentroute_folder")
        return Path(folder) if folder else None
