import pytest

from tests.replay.http.clients import CLIENTS


@pytest.fixture(params=CLIENTS)
def fetch(request):
    return CLIENTS[request.param]


@pytest.fixture
def get(site):
    """GET a path of a host that is not loopback, through the proxy."""

    def get(path="/", method="GET", **options):
        return CLIENTS["httpx"](method, f"http://api.example{path}", proxy=site.root, **options)[2].decode()

    return get
