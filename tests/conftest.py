import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.project import Project
from tests.support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Hypothesis takes seconds to build its table of characters, so the tests' own projects share this one.
os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(Path(__file__).parents[1] / ".hypothesis"))

# Or else each of the tests' many subprocesses would compile both packages again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A shell's background job ignores Ctrl-C, and so would the subprocesses to which some tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)

EXAMPLES = Path(__file__).parent / "examples"


# These set real deadlines of about a tenth of a second, which a stalled machine misses while recording.
RACE_THE_CLOCK = {
    "test_askers.py",
    "test_cancellation.py",
    "test_deadlines.py",
    "test_order.py",
    "test_own_work.py",
    "test_stream_order.py",
}


def pytest_collection_modifyitems(items):
    # The examples' tests replay as a user's do. All others talk to a server that they start.
    for item in items:
        if not item.path.is_relative_to(EXAMPLES):
            item.add_marker(pytest.mark.live)
        if item.path.name in RACE_THE_CLOCK:
            item.add_marker(pytest.mark.flaky(reruns=1))


def pytest_collection_finish():
    # A full collection goes through all the SDKs that are imported by now, and outlasts such a deadline.
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1_000_000)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """No test sees the developer's key, or can reach a real provider by default."""
    github = ("GITHUB_STEP_SUMMARY", "GITHUB_BASE_REF", "GITHUB_REF")
    for name in ("AGENTROUTE_API_KEY", "OPENROUTER_API_KEY", "AGENTROUTE_RECORD", *github):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AGENTROUTE_BASE_URL", "http://127.0.0.1:9/v1")


@pytest.fixture
def server(loopback_only, monkeypatch):
    """A scripted server that stands in for OpenRouter, here and in subprocesses."""
    server = Server()
    monkeypatch.setenv("AGENTROUTE_BASE_URL", server.url)
    yield server
    server.stop()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def corpus():
    """A folder of other people's OpenRouter recordings, which is not part of this project."""
    folder = os.environ.get("AGENTROUTE_TEST_CORPUS")
    if not folder:
        pytest.skip("AGENTROUTE_TEST_CORPUS is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def public_data():
    """A folder of other people's labels, traces and recordings, which is not part of this project."""
    folder = os.environ.get("AGENTROUTE_TEST_DATA")
    if not folder:
        pytest.skip("AGENTROUTE_TEST_DATA is not set")
    return Path(folder)
