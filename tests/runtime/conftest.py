import pytest

from agentroute import Agent, ErrorModel, intercept
from tests.support.server import say


@pytest.fixture
def pauses(monkeypatch):
    """The pauses before retries, noted and not slept."""
    noted = []

    class Hurry(intercept.Interceptor):
        async def wait(self, seconds, proceed):
            noted.append(seconds)

    monkeypatch.setattr(intercept, "sources", [*intercept.sources, lambda: [Hurry()]])
    return noted


@pytest.fixture
def failure(server, pauses):
    """The `ErrorModel` that a run ends in when the server always gives `answer`."""

    def failure(answer, **options):
        server.answer = answer
        with pytest.raises(ErrorModel) as raised:
            Agent("a", **{"model": "m"} | options).run("hi")
        return raised.value

    return failure


@pytest.fixture
def told(server):
    """What the model is told after it calls `function` with `arguments`."""

    def told(function, arguments, **options):
        agent = Agent("a", model="m", tools=[function], **options)
        server.script(say(None, (agent.tools[0].name, arguments)))
        return agent.run("go").messages[2]["content"]

    return told
