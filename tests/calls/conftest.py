import pytest

from tests.replay.conftest import miss, path, record, replay, using
from tests.replay.sdks.conftest import api, chat

__all__ = ["api", "chat", "how", "miss", "path", "record", "replay", "using"]


@pytest.fixture(params=["sync", "async", "sync stream", "async stream"])
def how(request):
    return request.param
