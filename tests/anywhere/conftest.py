import pytest


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.yaml"


@pytest.fixture
def address(server):
    """The server's host and port, as `record_hosts` takes them."""
    return server.url.removeprefix("http://").removesuffix("/v1")
