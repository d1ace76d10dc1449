"""Damaged requests, replies and streams of each API, recorded and replayed through a real client."""

import shutil
from contextlib import suppress

import httpx
import pytest

from agentroute_harness import ErrorCassette, ErrorScript, Script, call, use_cassette
from tests.fuzz.exchanges import ERROR, EXCHANGES, TURNS
from tests.fuzz.mutations import as_json, mutated
from tests.fuzz.wire import parts_of, response


@pytest.fixture
def post(server):
    server.strict = False
    with httpx.Client(base_url=server.url, verify=False, trust_env=False) as client:
        yield lambda path, body: client.post(path, content=as_json(body))


@pytest.fixture
def record_and_replay(project, server, post):
    """The client must get what the server said. What is stored of it must open, and answer it again."""
    cassette = project.root / "cassettes/odd.yaml"

    def record_and_replay(path, request, answer):
        shutil.rmtree(cassette.parent, ignore_errors=True)
        server.answer = answer
        with suppress(ErrorCassette), use_cassette(cassette, record="all") as recording:
            live = post(path, request)
            repr(recording.trace)
        assert live.status_code == answer.status
        # The event of token counts is hidden from a client that did not ask for it.
        assert live.content == answer.body or "stream_options" in server.requests[-1]
        server.forget()
        if cassette.exists():
            with use_cassette(cassette) as replaying, suppress(httpx.RemoteProtocolError):
                assert post(path, request).status_code == answer.status
            assert not server.requests
            assert 0 <= replaying.trace.usage.total_cost_usd < float("inf")
            project.command("cassette", "show").expect(0)
            assert project.command("cassette", "export", "--vcr", "--force").code in (0, 2)

    return record_and_replay


@pytest.mark.parametrize(("path", "request_", "reply"), EXCHANGES, ids=[each[0] for each in EXCHANGES])
def test_the_samples_are_valid(tmp_path, server, post, path, request_, reply):
    server.answer = response(path, parts_of(path, request_, reply))

    with use_cassette(tmp_path / "valid.yaml", record="all") as cassette:
        post(path, request_)

    assert cassette.trace.usage.input_tokens >= 9
    assert all(run.steps[0].text.startswith("Hello.") for run in cassette.trace.runs)


def test_requests(fuzz, record_and_replay):
    def one_round(chance):
        path, request, reply = chance.choice(EXCHANGES)
        record_and_replay(path, mutated(request, chance), response(path, parts_of(path, request, reply)))

    fuzz(one_round, rounds=15)


def test_requests_under_a_script(fuzz, server, post):
    def one_round(chance):
        path, request, _ = chance.choice(TURNS)
        server.answer = "Not scripted."
        with suppress(ErrorCassette, ErrorScript), Script(call("weather", city="Oslo")) as script:
            post(path, mutated(request, chance))
            repr(script.trace)

    fuzz(one_round, rounds=15)


def test_replies_and_streams(fuzz, record_and_replay):
    def one_round(chance):
        path, request, reply = chance.choice(EXCHANGES)
        parts = mutated(parts_of(path, request, reply), chance)
        record_and_replay(path, request, response(path, parts, chance))

    fuzz(one_round, rounds=25)


def test_errors(fuzz, record_and_replay):
    def one_round(chance):
        path, request, _ = chance.choice(EXCHANGES)
        answer = response("", mutated(ERROR, chance), chance)
        answer.status = chance.choice([200, 400, 400, 403, 429])
        record_and_replay(path, request, answer)

    fuzz(one_round, rounds=10)
