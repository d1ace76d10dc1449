"""Nothing that describes an account or a service replaces a good recording, whatever its status."""

import uuid
from contextlib import suppress
from functools import partial

import anthropic
import httpx
import openai
import pytest

from agentroute import Agent, ErrorModel, recorded, tool
from agentroute_harness import ErrorCassette
from tests.replay.http.clients import CLIENTS, TLS
from tests.replay.sdks.apis import client
from tests.replay.sdks.conftest import api
from tests.support.server import Raw, call, fail, sse

__all__ = ["api"]

TROUBLES = pytest.mark.parametrize(
    "trouble",
    [
        fail(400, "Your credit balance is too low to access the API."),
        fail(400, "API key not valid. Please pass a valid API key."),
        fail(403, "You exceeded your current quota."),
        fail(503, "Down for maintenance."),
    ],
    ids=["no credit", "bad key", "no quota", "down"],
)
LOOPBACK = {"record_hosts": ["127.0.0.1"]}


@TROUBLES
def test_a_swallowed_refusal_of_an_agents_call_saves_nothing(server, record, path, trouble):
    def ask():
        with suppress(ErrorModel):
            Agent("a", model="m", settings={"max_attempts": 1}).run("Hello")

    record(ask)
    good, server.answer = path.read_text(), lambda request: trouble

    with pytest.raises(ErrorCassette, match="was not saved"):
        record(ask, record="all")
    assert path.read_text() == good


def embed(sdk):
    sdk.embeddings.create(model="m", input="Hello")


def draw(sdk):
    list(sdk.images.generate(model="m", prompt="Hello", stream=True))


def chat(sdk):
    list(sdk.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}], stream=True))


def respond(sdk):
    sdk.responses.create(model="m", input="Hello")


BEGUN = {"choices": [{"index": 0, "delta": {"content": "Hi"}}]}


@pytest.mark.parametrize(
    ("ask", "trouble"),
    [
        (embed, Raw({"error": {"message": "Your wallet is empty."}})),
        (embed, Raw({"code": 1008, "msg": "insufficient balance"})),
        (embed, Raw("<html>Sign in to the network</html>", content_type="text/html")),
        (embed, Raw("")),
        (draw, sse({"error": {"message": "Overloaded"}})),
        (chat, sse()),
        (chat, sse(BEGUN, {"object": "error", "message": "The engine is dead.", "code": 500})),
        (chat, sse(BEGUN, {"message": "Overloaded"})),
        (respond, Raw({"id": "r", "status": "failed", "error": None, "output": []})),
    ],
)
def test_trouble_that_a_provider_sends_with_a_200_saves_nothing(server, record, path, ask, trouble):
    def swallow():
        with client(openai.OpenAI, server) as sdk, suppress(Exception):
            ask(sdk)

    server.answer = lambda request: trouble
    with pytest.raises(ErrorCassette, match="was not saved"):
        record(swallow)
    assert not path.exists()


@TROUBLES
def test_a_swallowed_refusal_of_an_sdks_call_saves_nothing(api, server, record, path, trouble):
    def ask():
        with suppress(openai.APIError, anthropic.APIError):
            api.run("Hello", retries=0)

    server.script(api.says("Hi."), trouble)
    record(ask)
    good = path.read_text()

    with pytest.raises(ErrorCassette, match="was not saved"):
        record(ask, record="all")
    assert path.read_text() == good


@TROUBLES
@pytest.mark.parametrize("mark", ["none", "on the tool", "on the function"])
def test_a_tools_service_does_not_replace_its_good_answer(using, site, record, path, trouble, mark):
    def weather() -> str:
        """The weather."""
        response = httpx.get(f"{site.url}/weather", verify=TLS)
        if response.is_error:
            raise httpx.HTTPStatusError(response.text, request=response.request, response=response)
        return "24C"

    function = recorded(weather) if mark == "on the function" else weather
    agent = using(tool(on_error="report", recorded=mark == "on the tool")(function))
    record(lambda: agent.run("Weather?"), **LOOPBACK)
    good, site.answer = path.read_text(), lambda request: trouble

    with pytest.raises(ErrorCassette, match="holds a good answer"):
        record(lambda: agent.run("Weather?"), record="all", **LOOPBACK)
    assert path.read_text() == good


@pytest.mark.parametrize(
    ("body", "is_outage"),
    [
        ({"ok": False, "error": "invalid_auth"}, True),
        ({"errors": [{"type": "RATE_LIMITED"}], "data": None}, True),
        ({"error_message": "You have exceeded your daily request quota.", "results": []}, True),
        ({"ok": False, "error": "channel_not_found"}, False),
        ({"log": [{"error": "rate limit exceeded"}]}, False),
        ('["error", "rate limit exceeded"]', False),
    ],
)
def test_nor_does_trouble_that_it_reports_with_a_200(site, record, path, body, is_outage):
    def ask():
        httpx.get(f"{site.url}/weather", verify=TLS)

    record(ask, **LOOPBACK)
    good, site.answer = path.read_text(), Raw(body)

    with suppress(ErrorCassette):
        record(ask, record="all", **LOOPBACK)
    assert (path.read_text() == good) == is_outage


def test_a_test_of_a_failing_service_records_and_records_again(site, record, replay):
    def statuses():
        return [httpx.get(f"{site.url}/weather", params={"n": n}, verify=TLS).status_code for n in (1, 2)]

    for mode in ("missing", "all"):
        site.script("24C", fail(503))
        assert record(statuses, record=mode, **LOOPBACK) == [200, 503]
    assert replay(statuses, **LOOPBACK) == [200, 503]


def test_a_failure_that_the_code_retried_is_no_outage(site, record):
    def persistent():
        while (response := httpx.get(f"{site.url}/weather", verify=TLS)).is_error:
            pass
        return response.status_code

    record(persistent, **LOOPBACK)
    site.script(fail(503))

    assert record(persistent, record="all", **LOOPBACK) == 200


UNHEARD_OF = "The message was turned down for a reason that no list has"


@pytest.mark.parametrize("by", ["agent", "sdk"])
@pytest.mark.parametrize("at_turn", [1, 2])
def test_a_rejection_of_what_was_answered_before_is_an_outage_in_any_words(server, record, path, by, at_turn):
    def ask():
        with suppress(ErrorModel, openai.APIError), openai.OpenAI(base_url=server.url, api_key="k") as sdk:
            if by == "agent":
                Agent("a", model="m", tools=[tool(name="look")(lambda: "24C")]).run("Hello")
                return
            messages = [{"role": "user", "content": "Hello"}]
            reply = sdk.chat.completions.create(model="m", messages=messages).choices[0].message
            result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "24C"}
            sdk.chat.completions.create(model="m", messages=[*messages, reply.to_dict(), result])

    server.script(call("look"), "Warm.")
    record(ask)
    good = path.read_text()
    server.script(*[call("look")] * (at_turn - 1), fail(400, UNHEARD_OF))

    with pytest.raises(ErrorCassette, match="holds a good answer"):
        record(ask, record="all")
    assert path.read_text() == good

    server.script(*[call("look")] * (2 - at_turn), "Mild.")
    record(ask, record="all")
    assert "Mild." in path.read_text()


@pytest.mark.parametrize("status", [400, 403, 422, 432])
def test_a_sites_refusal_of_what_it_answered_before_is_an_outage_in_any_words(site, record, path, status):
    def look():
        return httpx.get(site.url, verify=TLS).status_code

    site.answer = Raw("24C")
    record(look, **LOOPBACK)
    good, site.answer = path.read_text(), Raw(UNHEARD_OF, status)

    with pytest.raises(ErrorCassette, match="holds a good answer"):
        record(look, record="all", **LOOPBACK)
    assert path.read_text() == good

    site.answer = Raw("25C")
    assert record(look, record="all", **LOOPBACK) == 200


def test_a_page_that_is_gone_is_recorded_anew(site, record):
    def look():
        return httpx.get(site.url, verify=TLS).status_code

    site.answer = Raw("24C")
    record(look, **LOOPBACK)
    site.answer = Raw("No such page", 404)

    assert record(look, record="all", **LOOPBACK) == 404


@pytest.mark.parametrize(
    "trouble",
    [
        Raw({"error": UNHEARD_OF}, 400),
        Raw({"jsonrpc": "2.0", "error": {"code": -32603, "message": UNHEARD_OF}}),
        Raw({"data": None, "errors": [{"message": UNHEARD_OF}]}),
        Raw({"results": [], "error_message": UNHEARD_OF}),
        Raw("The endpoint is offline.", 404, content_type="text/plain"),
        Raw("Down", 503),
    ],
    ids=["400", "JSON-RPC", "GraphQL", "error_message", "gateway", "503"],
)
def test_an_apis_error_does_not_replace_its_answer_to_a_request_with_an_ignored_id(
    site, record, path, trouble
):
    def look():
        return httpx.post(f"{site.url}/{uuid.uuid4().hex}", verify=TLS).text

    options = {"record": "all", "ignore": ["[0-9a-f]{32}"], **LOOPBACK}
    site.answer = Raw({"temp_c": 24, "error": None})
    record(look, **options)
    good, site.answer = path.read_text(), trouble

    with pytest.raises(ErrorCassette, match="holds a good answer"):
        record(look, **options)
    assert path.read_text() == good

    site.answer = Raw({"temp_c": 25})
    assert "25" in record(look, **options)


@pytest.mark.parametrize("name", CLIENTS)
@pytest.mark.parametrize("is_tool", [True, False], ids=["tool", "function"])
def test_an_outage_that_recorded_code_catches_does_not_replace_its_answer(
    site, using, record, path, name, is_tool
):
    def look() -> str:
        status, _, body = CLIENTS[name]("GET", site.url)
        return body.decode() if status == 200 else "No forecast today."

    run = partial(using(tool(look, recorded=True)).run, "Go") if is_tool else recorded(look)
    site.answer = Raw("24C")
    record(run, **LOOPBACK)
    good, site.answer = path.read_text(), Raw("Down", 503)

    with pytest.raises(ErrorCassette, match=r"(?s)look failed: HTTP 503.*holds a good answer"):
        record(run, record="all", **LOOPBACK)
    assert path.read_text() == good

    site.answer = Raw("25C")
    assert "25C" in str(record(run, record="all", **LOOPBACK))


def test_recorded_code_may_retry_or_be_a_test_of_the_outage(site, record):
    @recorded
    def look(tries):
        return [httpx.get(site.url, verify=TLS).status_code for _ in range(tries)]

    site.answer = Raw("Down", 503)
    for _ in range(2):
        assert record(lambda: look(1), record="all", **LOOPBACK) == [503]

    site.script(Raw("Down", 503), Raw("24C"))
    assert record(lambda: look(2), record="all", **LOOPBACK) == [503, 200]
