"""An outage that a recorded tool or function turns into a result never replaces its good one."""

import asyncio
import gzip
import io
import json
import time
import urllib.request
import uuid
from contextlib import suppress
from functools import partial

import httpx
import pytest

from agentroute import Agent, recorded, tool
from agentroute_harness import ErrorCassette
from tests.replay.http.clients import CLIENTS, TLS
from tests.support.server import Raw, call, fail, last_text

AGAIN = {"record": "all", "record_hosts": ["127.0.0.1"]}
NO_CREDIT = fail(400, "Your credit balance is too low to access the API.")
UNHEARD_OF = "We had to turn you away"


def page(title, status=200):
    return Raw(f"<!DOCTYPE html><html><title>{title}</title></html>", status, content_type="text/html")


OUTAGES = {
    "no credit": NO_CREDIT,
    "suspended": Raw({"message": "Your account has been suspended."}, 404),
    "empty wallet": Raw({"detail": "Your wallet is empty."}, 404),
    "lost deployment": Raw({"error": {"code": "DEPLOYMENT_NOT_FOUND"}}, 404),
    "lost tunnel": Raw("The endpoint is offline.", 404, content_type="text/plain"),
    "gateway's page": page("404 Not Found", 404),
    "unheard of": Raw({"error": UNHEARD_OF}, 400),
    "forbidden": Raw("Forbidden", 403),
    "Slack": Raw({"ok": False, "error": "invalid_auth"}),
    "GraphQL": Raw({"data": None, "errors": [{"message": UNHEARD_OF}]}),
    "no success": Raw({"success": False, "message": UNHEARD_OF}),
    "status": Raw({"status": "error", "message": "Monthly limit reached"}),
    "notice": Raw({"Information": "Our standard API rate limit is 25 requests per day."}),
    "Google Maps": Raw({"status": "UNKNOWN_ERROR", "results": []}),
    "in a list": Raw('[{"error": {"code": 429, "message": "Quota exceeded"}}]'),
    "long": Raw({"error": {"message": "Quota exceeded", "details": "word " * 800}}),
    "MCP": Raw({"result": {"isError": True, "content": [{"type": "text", "text": "Rate limit exceeded"}]}}),
    "envelope": Raw({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}),
    "text": Raw("Rate limit exceeded", content_type="text/plain"),
    "maintenance": page("Down for maintenance"),
}
ANSWERS = {
    "bad parameter": Raw({"error": {"message": "Invalid value for parameter city"}}, 400),
    "unknown city": Raw({"message": "Unknown city"}, 400),
    "not found": Raw({"detail": "City not found"}, 404),
    "empty 404": Raw("", 404),
    "conflict": Raw({"message": "Booked already"}, 409),
    "Slack": Raw({"ok": False, "error": "channel_not_found"}),
    "data": Raw({"tickets": [{"error": "rate limit exceeded"}], "status": "open"}),
    "ticket": Raw({"id": 7, "subject": "Login", "message": "I get connection refused"}),
    "status page": Raw({"page": {"name": "Shop"}, "status": {"description": "Service unavailable in Oslo"}}),
    "failed job": Raw({"id": 7, "name": "build", "status": "error", "log": "Internal server error"}),
    "customer": Raw({"id": 7, "name": "Ann", "status": "account_inactive"}),
}
# These may be outages, so they take the place of no result that came without them.
DOUBTFUL = {
    "article": page("429 Too Many Requests, explained"),
    "partial": Raw({"data": {"ann": {"age": 7}, "bob": None}, "errors": [{"message": "Bob is private"}]}),
    "card": Raw({"error": "Daily limit exceeded for this card"}, 400),
    "job": Raw({"id": 7, "state": "failed", "error": "Internal server error in step 3"}),
    "monitor": Raw({"url": "shop.example", "ok": False, "reason": "Service Unavailable"}),
}


@pytest.fixture
def keeps(site, record, path):
    """Record `run`, and check that `trouble` then leaves the file alone, and leaves nothing behind."""

    def keeps(run, trouble):
        site.answer = Raw({"temp": "24C"})
        record(run, **AGAIN)
        good, site.answer = path.read_text(), trouble

        with pytest.raises(ErrorCassette, match="holds a good answer"):
            record(run, **AGAIN)
        assert path.read_text() == good

        site.answer = Raw({"temp": "25C"})
        assert "25C" in str(record(run, **AGAIN))

    return keeps


@pytest.fixture(params=["tool", "function"])
def marked(request, using):
    """Make a function a recorded tool or a recorded function, and give what calls it."""
    if request.param == "function":
        return recorded
    return lambda function: partial(using(tool(function, recorded=True)).run, "Go")


def reader(url, client="httpx"):
    def look() -> str:
        try:
            return CLIENTS[client]("GET", url)[2].decode()
        except Exception:
            return "No forecast today."

    return look


@pytest.mark.parametrize("name", OUTAGES)
def test_an_outage_under_any_status_does_not_replace_a_result(site, keeps, marked, name):
    keeps(marked(reader(site.url)), OUTAGES[name])


@pytest.mark.parametrize("name", OUTAGES)
def test_nor_does_it_replace_an_exchange(site, keeps, name):
    keeps(reader(site.url), OUTAGES[name])


def test_nor_does_any_page_where_json_came_before(site, keeps):
    keeps(reader(site.url), page("Welcome to the hotel's network"))


@pytest.mark.parametrize("mark", [recorded, lambda function: function], ids=["recorded", "plain"])
def test_nor_does_a_redirect_to_a_login(site, keeps, mark):
    def answer(request):
        is_there = site.paths[-1] == "/login"
        return Raw("Who are you?") if is_there else Raw("", 302, {"Location": "/login"})

    keeps(mark(reader(site.url)), answer)


@pytest.mark.parametrize("name", ANSWERS)
def test_an_error_about_the_request_is_recorded(site, record, replay, marked, name):
    run = marked(reader(site.url))
    good, site.answer = str(record(run, **AGAIN)), ANSWERS[name]

    assert str(record(run, **AGAIN)) == str(replay(run)) != good


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_call_that_always_shows_a_doubtful_sign_is_recorded_again(site, record, marked, name):
    site.answer, results = DOUBTFUL[name], iter(["first", "second"])

    def look() -> str:
        return reader(site.url)() and next(results)

    run = marked(look)
    record(run, **AGAIN)

    assert "second" in str(record(run, **AGAIN))


@pytest.mark.parametrize(
    "answer", [Raw("", 302, {"Location": "/design-in-css"}), Raw({"detail": "No such app"}, 404)]
)
def test_words_that_only_look_like_those_of_an_outage(site, record, answer):
    look = recorded(reader(f"{site.url}/apps/7"))
    good = record(look, **AGAIN)
    site.script(answer, Raw("Moved here"))

    assert record(look, **AGAIN) != good


def broken_off(request):
    def pieces():
        yield '{"temp": '
        raise ConnectionResetError

    return Raw(pieces())


def hang_up(request):
    raise ConnectionResetError


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    "trouble",
    [
        Raw(['{"error": "quota ', 'exceeded"}']),
        Raw(gzip.compress(b'{"error": "quota exceeded"}'), headers={"Content-Encoding": "gzip"}),
        broken_off,
        hang_up,
    ],
    ids=["in pieces", "packed", "broken off", "no response"],
)
def test_each_client_is_watched(site, keeps, client, trouble):
    keeps(recorded(reader(site.url, client)), trouble)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_refused_connection_is_an_outage(site, record, client):
    look = recorded(reader(site.url, client))
    record(look, **AGAIN)
    site.stop()

    with pytest.raises(ErrorCassette, match="holds a good answer"):
        record(look, **AGAIN)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_post_to_an_address_like_a_models_is_watched(site, keeps, client):
    @recorded
    def send():
        return CLIENTS[client]("POST", f"{site.url}/messages", b"Hi")[2].decode()

    keeps(send, NO_CREDIT)


def test_a_refusal_whose_body_is_never_read(site, keeps):
    @recorded
    def look():
        with (
            suppress(OSError),
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(site.url) as got,
        ):
            return io.TextIOWrapper(got).read()

    keeps(look, NO_CREDIT)


@pytest.mark.parametrize("mark", [recorded, lambda function: function], ids=["recorded", "plain"])
def test_a_service_that_hangs_until_the_codes_own_deadline(site, keeps, mark):
    def hang(request):
        time.sleep(2)
        return Raw("Too late")

    @mark
    async def look():
        async with httpx.AsyncClient(verify=TLS) as client:
            with suppress(TimeoutError):
                return (await asyncio.wait_for(client.get(site.url), 0.3 if site.answer is hang else 30)).text

    keeps(lambda: asyncio.run(look()), hang)


def test_an_outage_that_becomes_another_exception(site, keeps):
    @recorded
    def look():
        return json.loads(reader(site.url)())["temp"]

    def run():
        with suppress(KeyError):
            return look()

    keeps(run, NO_CREDIT)


def test_an_outage_of_a_client_that_no_hook_sees(site, keeps, marked):
    def look() -> str:
        return "Error: connection refused" if site.answer is None else str(site.answer.body)

    keeps(marked(look), None)


def test_an_outage_in_a_tool_of_an_inner_agent(site, server, keeps):
    inner = Agent("inner", model="m", tools=[tool(reader(site.url), recorded=True)])
    server.answer = lambda request: call("look") if len(request["messages"]) == 1 else last_text(request)

    keeps(recorded(lambda: inner.run("Go").output), NO_CREDIT)


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_another_request_to_the_same_address_is_no_retry(site, record, method):
    def ask(city):
        url, body = (f"{site.url}?city={city}", None) if method == "GET" else (site.url, city.encode())
        return CLIENTS["httpx"](method, url, body)[0]

    look = recorded(lambda: [ask("Oslo"), ask("Rome")])
    record(look, **AGAIN)
    site.script(fail(503))

    with pytest.raises(ErrorCassette, match="holds a good answer"):
        record(look, **AGAIN)


@pytest.mark.parametrize("mark", [recorded, lambda function: function], ids=["recorded", "plain"])
@pytest.mark.parametrize("other", [Raw("No such city", 404), fail(503)], ids=["404", "503"])
def test_another_calls_failure_in_the_file_is_no_excuse(site, record, mark, other):
    @mark
    def look(city):
        status, _, body = CLIENTS["httpx"]("GET", f"{site.url}?city={city}")
        return body.decode() if status == 200 else "No forecast."

    site.script(other)
    record(lambda: [look("Atlantis"), look("Oslo")], **AGAIN)
    site.answer = fail(503)

    with pytest.raises(ErrorCassette, match="holds a good answer"):
        record(lambda: [look("Atlantis"), look("Oslo")], **AGAIN)


def test_a_refusal_in_any_words_is_recorded_again_with_a_new_id(site, record, marked):
    site.answer = lambda request: Raw({"error": UNHEARD_OF, "id": uuid.uuid4().hex}, 400)
    run = marked(reader(site.url))

    assert str(record(run, **AGAIN)) != str(record(run, **AGAIN))


def test_an_error_that_the_code_goes_on_from_is_no_outage(site, record):
    look = recorded(lambda: reader(f"{site.url}/probe")() and reader(site.url)())
    for forecast in ("24C", "25C"):
        site.script(Raw({"error": UNHEARD_OF}, 400), Raw(forecast))
        assert record(look, **AGAIN) == forecast
