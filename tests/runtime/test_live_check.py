"""The checks of `make test-live`, run against the strict server on loopback."""

import pytest

from scripts import live_check
from tests.support.server import call, say


@pytest.fixture(autouse=True)
def someone_with_a_key(server, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("OPENROUTER_API_KEY", "a key for loopback")
    server.reasons = True


def able_model(request):
    if request["messages"][-1]["content"] == live_check.NIGHTS and "tools" in request:
        return call("nights_between", days=[12, 16])
    return '{"nights": 4}'


async def test_a_dozen_capped_calls_pass(server, capsys):
    server.answer = able_model

    assert await live_check.main() == 0, capsys.readouterr().out
    assert [request["max_tokens"] for request in server.requests] == [2000] * 12


async def test_spending_stops_at_the_cap(server, capsys):
    server.answer = say("dear", cost=0.2)

    assert await live_check.main() == 1
    assert len(server.requests) == 2
    assert "at the cap" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "value"), [("CI", "true"), ("OPENROUTER_API_KEY", "")])
async def test_nothing_is_sent_from_ci_or_without_a_key(server, monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    assert (await live_check.main(), server.requests) == (2, [])
