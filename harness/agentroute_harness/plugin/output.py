"""Keeping secrets out of all that pytest prints, and out of its JUnit XML."""

from __future__ import annotations

import linecache
import warnings
from collections.abc import Callable, Generator
from functools import cache
from typing import Any

import pytest

from .met_secrets import MetSecrets, may_have_used_a_key


class ScrubbedOutput:
    """The hooks that scrub each report and warning before another plugin reads it, or xdist sends it on."""

    def __init__(self, config: pytest.Config, secrets: MetSecrets) -> None:
        self._config, self._secrets = config, secrets
        self._scrubbed_properties = 0

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        if may_have_used_a_key():
            scrub = self._scrub()
            _scrub_report(report, scrub)
            self._scrub_junit(scrub)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> Generator[None]:
        if may_have_used_a_key():
            _scrub_report(report, self._scrub())
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        if may_have_used_a_key():
            warning, scrub = warning_message, self._scrub()
            warning.message = _scrubbed_as_text(warning.message, scrub)
            warning.line = scrub(warning.line or linecache.getline(warning.filename, warning.lineno))

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if isinstance(reason := excinfo.value, pytest.exit.Exception) and may_have_used_a_key():
            reason.msg = self._scrub()(reason.msg)
            reason.args = (reason.msg,)

    def _scrub(self) -> Callable[[str], str]:
        """It searches the test's runs only when it is first given a text. Most reports have none."""
        prepared = cache(self._secrets.for_report)
        return lambda text: text and prepared()(text)

    def _scrub_junit(self, scrub: Callable[[str], str]) -> None:
        """`record_testsuite_property` and `record_xml_attribute` write to the file's plugin, not a report."""
        if not getattr(self._config.option, "xmlpath", None):
            return

        from ..secrets import without_credentials

        for plugin in self._config.pluginmanager.get_plugins():
            if type(plugin).__name__ == "LogXML":
                properties, done = getattr(plugin, "global_properties", []), self._scrubbed_properties
                properties[done:] = _scrubbed(properties[done:], scrub)
                self._scrubbed_properties = len(properties)
                for test in getattr(plugin, "node_reporters", {}).values():
                    own = test.attrs.keys() - {"classname", "name", "file", "line", "url"}
                    test.attrs |= {name: scrub(test.attrs[name]) for name in own}
                    function, bracket, parameters = test.attrs.get("name", "").partition("[")
                    if parameters:
                        test.attrs["name"] = function + bracket + without_credentials(parameters)


def _scrub_report(report: pytest.TestReport | pytest.CollectReport, scrub: Callable[[str], str]) -> None:
    parts = vars(report)
    for name in parts.keys() & {"longrepr", "sections", "wasxfail"}:
        parts[name] = _scrubbed(parts[name], scrub)
    if properties := parts.get("user_properties"):
        parts["user_properties"] = [
            (_scrubbed_as_text(name, scrub), _scrubbed_as_text(value, scrub)) for name, value in properties
        ]
    for name in ("msg", "kwargs"):  # A subtest's title, in a frozen dataclass.
        if title := getattr(parts.get("context"), name, None):
            object.__setattr__(parts["context"], name, _scrubbed(title, scrub))
    for tally in parts.get("agentroute", ()):
        if cause := tally["cause"]:
            cause |= {name: scrub(cause[name]) for name in ("what", "diff", "cure")}


def _scrubbed(part: Any, scrub: Callable[[str], str]) -> Any:
    if isinstance(part, str):
        return scrub(part)
    if type(part) in (list, tuple):
        return type(part)(_scrubbed(each, scrub) for each in part)
    if type(part) is dict:
        return {name: _scrubbed(value, scrub) for name, value in part.items()}
    # Changed in place, so that the report keeps its colours, location and summary line.
    if hasattr(part, "toterminal") and hasattr(part, "__dict__"):
        vars(part).update(_scrubbed(vars(part), scrub))
    return part


def _scrubbed_as_text(value: Any, scrub: Callable[[str], str]) -> Any:
    """`value` itself, or if it prints with a secret, what it prints less that."""
    try:
        text = str(value)
    except Exception:  # Then nothing else can print it either.
        return value
    clean = scrub(text)
    return value if clean == text else clean
