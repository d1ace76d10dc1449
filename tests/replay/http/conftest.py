import pytest

from tests.replay.http.clients import CLIENTS
from tests.support.server import Raw, Server


@pytest.fixture
def site():
    """A web service on loopback, which is also a proxy for any http:// address."""
    site = Server()
    site.answer = Raw({"temp_c": 24})
    site.root = site.url.removesuffix("/v1")
    yield site
    site.stop()


@pytest.fixture(params=CLIENTS)
def fetch(request):
    return CLIENTS[request.param]


@pytest.fixture
def get(site):
    """GET a path of a host that is not loopback, through the proxy."""

    def get(path="/", method="GET", **options):
        return CLIENTS["httpx"](method, f"http://api.example{path}", proxy=site.root, **options)[2].decode()

    return get
