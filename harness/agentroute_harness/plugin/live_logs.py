"""Keeping secrets out of pytest's live logs and its `--log-file`, which are written while the test runs."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import cached_property

import pytest

from .met_secrets import may_have_used_a_key


class _ScrubbingFormatter(logging.Formatter):
    """Formats a record as `inner` does, and takes out credentials and the secrets that any line has shown."""

    def __init__(self, inner: logging.Formatter) -> None:
        super().__init__()
        self._inner = inner

    def format(self, record: logging.LogRecord) -> str:
        line = self._inner.format(record)
        return self._scrub(line) if may_have_used_a_key() else line

    @cached_property
    def _scrub(self) -> Callable[[str], str]:
        from ..secrets import output_scrubber

        return output_scrubber()


def scrub_live_logs(config: pytest.Config) -> None:
    plugin = config.pluginmanager.get_plugin("logging-plugin")
    if plugin is None:
        return
    handlers: list[logging.Handler] = [plugin.log_cli_handler]
    if config.getoption("log_file") or config.getini("log_file"):  # Or else its lines go nowhere.
        handlers.append(plugin.log_file_handler)
    for handler in handlers:
        handler.setFormatter(_ScrubbingFormatter(handler.formatter or logging.Formatter()))
