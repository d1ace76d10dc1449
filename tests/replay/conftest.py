from pathlib import Path

import httpx
import pytest

from agentroute import Agent
from agentroute_harness import ErrorCassetteMiss, use_cassette
from tests.replay.http.clients import TLS
from tests.support.chance import without_chance
from tests.support.server import Raw, Server, call, last_text


class Site(Server):
    """A web service on loopback, which is also a proxy for any http:// address."""

    def __init__(self):
        super().__init__()
        self.answer = Raw({"temp_c": 24})
        self.root = self.url.removesuffix("/v1")

    def send(self, method="GET", path="", **options):
        """Make a request of it as if it were another host."""
        return httpx.request(method, f"http://api.example/{path}", proxy=self.root, verify=TLS, **options)


@pytest.fixture
def site():
    site = Site()
    yield site
    site.stop()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cassettes" / "test.yaml"


@pytest.fixture
def record(path, server):
    """Run a function under the cassette, recording what is missing. Returns what it returned."""

    def record(function, record="missing", **options):
        with use_cassette(path, record=record, **options):
            return function()

    return record


@pytest.fixture
def replay(path, server):
    def replay(function, **options):
        before = len(server.requests)
        with use_cassette(path, **options):
            value = function()
        assert len(server.requests) == before
        return value

    return replay


@pytest.fixture
def miss(replay):
    """Replay a function that must miss, and return the message."""

    def miss(function, **options):
        with pytest.raises(ErrorCassetteMiss) as raised:
            replay(function, **options)
        return str(raised.value)

    return miss


@pytest.fixture
def using(server):
    """Make an agent whose model calls its one tool, and then repeats the result."""

    def using(tool, /, args=None, **options):
        agent = Agent("helper", **{"model": "m", "instructions": "Be brief.", "tools": [tool]} | options)
        name = agent.tools[0].name

        def answer(request):
            is_first = request["messages"][-1]["role"] == "user" and request.get("tools")
            return call(name, **args or {}) if is_first else f"got {last_text(request)}"

        server.answer = answer
        return agent

    return using


@pytest.fixture
def written(path):
    """All the text in the cassette's folder, journals included, less what chance chose."""

    def written():
        files = filter(Path.is_file, path.parent.rglob("*"))
        return without_chance("\n".join(file.read_text() for file in files))

    return written
