"""The pytest plugin. It loads in every pytest run, so each heavy import waits until an agent runs."""

from __future__ import annotations

from collections.abc import Generator

import pytest

from . import fixtures, options, secret_ids
from .collection import SuiteCollection
from .fake_fixtures import faults, pytest_runtest_call, script
from .forks import ForkedSpend
from .full_disk import FullDisk
from .live_logs import scrub_live_logs
from .met_secrets import MetSecrets
from .output import ScrubbedOutput
from .recording import RecordingRun
from .runner import PytestRunner
from .snapshots import scrub_snapshots
from .standard_streams import scrub_standard_streams
from .summary import Summary
from .transcripts import Transcripts
from .wide_fixtures import WideFixtures

# Offered from here, before any conftest is read, so that a project's own `script` fixture wins.
__all__ = ["faults", "pytest_runtest_call", "script"]

_SECRETS: pytest.StashKey[MetSecrets] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    options.add_long_flags(parser)
    _keep_our_bytecode(pluginmanager)


def _keep_our_bytecode(pluginmanager: pytest.PytestPluginManager) -> None:
    """Take our two packages off the list of those whose asserts pytest rewrites.

    pytest lists every package that comes with a plugin, and compiles its modules anew in each fresh
    environment, such as a CI job's. It has no public way to undo that, so a pytest without this list is left
    as it is.
    """
    listed: set[str] = getattr(pluginmanager.rewrite_hook, "_must_rewrite", set())
    listed.difference_update(("agentroute", "agentroute_harness"))


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config, parser: pytest.Parser) -> Generator[None]:
    scrub_standard_streams(early_config)
    _met_secrets(early_config)  # A conftest may open a cassette as it is imported.
    try:
        return (yield)
    finally:
        options.add_short_flags(parser, early_config)


def _met_secrets(config: pytest.Config) -> MetSecrets:
    if _SECRETS not in config.stash:
        config.stash[_SECRETS] = MetSecrets(config)
    return config.stash[_SECRETS]


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "cassette(path=None, *, record, ignore, ignore_fields, ignore_hosts, record_hosts, model): "
        "set the options of this test's cassette, and record HTTP made outside agents too.",
    )
    config.addinivalue_line("markers", "live: call real models, with no cassette.")
    runner = PytestRunner(config)
    recording = RecordingRun(runner)
    secrets = _met_secrets(config)
    secrets.scopes = runner.scopes
    # Registered last, so that our `cassette` fixture is found before another plugin's.
    plugins = {
        "runner": runner,
        "recording": recording,
        "wide-fixtures": WideFixtures(runner),
        "forks": ForkedSpend(runner),
        "full-disk": FullDisk(),
        "summary": Summary(runner, recording),
        "secrets": secrets,
        "secret-ids": secret_ids,
        "output": ScrubbedOutput(config, secrets),
        "suites": SuiteCollection(runner),
        "fixtures": fixtures,
    }
    # After the runner, so that the transcript which it adds to a report can be replaced.
    plugins["transcripts"] = Transcripts(runner, secrets)
    for name, plugin in plugins.items():
        config.pluginmanager.register(plugin, f"agentroute-{name}")
    scrub_snapshots(config, secrets)
    scrub_live_logs(config)
    scrub_standard_streams(config)  # For a plugin that a conftest has loaded.
