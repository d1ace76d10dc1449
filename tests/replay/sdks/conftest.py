import pytest

from tests.replay.sdks.apis import Chat, Messages, Responses


@pytest.fixture(params=[Chat, Responses, Messages])
def api(request, server):
    return request.param(server)


@pytest.fixture
def chat(server):
    return Chat(server)
