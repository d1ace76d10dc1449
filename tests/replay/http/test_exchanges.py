"""Which requests are recorded, when they are reused, and what a miss says."""

import asyncio
import json
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool

import httpx
import pytest
import requests
import responses
import respx
import vcr

from agentroute import Agent, Context, tool
from agentroute_harness import ErrorCassette, ErrorCassetteMiss, use_cassette
from agentroute_harness.cassettes.cassette import Cassette
from agentroute_harness.cassettes.files.storage import read_transcript
from agentroute_harness.cassettes.policy import CassettePolicy
from tests.replay.http.clients import CLIENTS, TLS
from tests.support.server import Raw

SECRET, OTHER = "s3cr3tV4lue9876543210abc", "0therV4lue0123456789zzzz"
LOCAL = {"record_hosts": ["127.0.0.1"]}


@dataclass
class Deps:
    http: httpx.Client
    api_key: str


@pytest.mark.parametrize("other_key", ["wx_live_other", "test", "", None])
def test_a_weather_tool_replays_with_its_key_in_no_file(
    using, record, replay, site, written, path, other_key
):
    def get_temperature(ctx: Context, city: str) -> str:
        params = {"city": city, "key": ctx.deps.api_key}
        return f"{ctx.deps.http.get('http://api.weather.example/v1/now', params=params).json()['temp_c']}C"

    agent = using(get_temperature, {"city": "Lisbon"})

    def run(key):
        with httpx.Client(proxy=site.root, verify=TLS) as client:
            return agent.run("How warm is it in Lisbon?", deps=Deps(client, key)).output

    assert record(lambda: run("wx_live_...")) == replay(lambda: run(other_key)) == "got 24C"
    assert len(site.requests) == 1
    assert "wx_live" not in written()
    [exchange] = read_transcript(path).runs[0].turns[0].tool_results[0].http
    assert exchange["query"] == {"city": "Lisbon", "key": "<redacted:api_key>"}


def post(site, **options):
    return requests.post("http://api.example/x", proxies={"http": site.root}, **options).text


CARRIERS = {
    "query": lambda key: {"params": {"apiKey": key}},
    "suspect query": lambda key: {"params": {"X-Amz-Signature": key}},
    "bare query": lambda key: {"params": f"sk-or-v1-{key}"},
    "bearer": lambda key: {"headers": {"Authorization": f"Bearer {key}"}},
    "basic": lambda key: {"auth": ("me", key)},
    "header": lambda key: {"headers": {"X-RapidAPI-Key": key}},
    "cookie": lambda key: {"cookies": {"sid": key}},
    "form": lambda key: {"data": {"user": "me", "password": key}},
    "json": lambda key: {"json": {"key": key, "q": "x"}},
    "nested json": lambda key: {"json": {"login": [{"stripeSecretKey": key}]}},
    "xml": lambda key: {"data": f"<Password>{key}</Password>"},
    "multipart": lambda key: {"data": {"token": key}, "files": {"note": b"hello"}},
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_credential_is_in_no_file_even_when_the_server_repeats_it(
    using, record, replay, site, written, carrier
):
    said = f"sk-or-v1-{SECRET}" if carrier == "bare query" else SECRET
    site.answer = Raw(f"you sent {said}", headers={"X-Seen": said})

    def run(key):
        return using(tool(lambda: post(site, **CARRIERS[carrier](key)), name="send")).run("go").output

    with pytest.raises(ZeroDivisionError):
        record(lambda: run(SECRET) and 1 / 0)
    assert "you sent" in written()
    assert SECRET not in written()

    record(lambda: run(SECRET))
    assert SECRET not in written()
    assert replay(lambda: run(OTHER)).startswith("got you sent ")


@pytest.mark.parametrize(
    "response",
    [
        Raw({"access_token": SECRET}),
        Raw(json.dumps({"data": {"token": SECRET}}, indent=2, separators=(",", "  :  "))),
        Raw({"error": "no", "user_id": SECRET}, 400),
        Raw("", headers={"Set-Cookie": f"sid={SECRET}; HttpOnly"}),
        Raw("", headers={"Set-Cookie": f"__cf_bm={SECRET}", "OpenAI-Organization": SECRET}),
        Raw("", headers={"X-Auth-Token": SECRET, "Link": f"<http://api.example/?access_token={SECRET}>"}),
        Raw(f"password={SECRET} é".encode("latin-1"), content_type="text/plain"),
    ],
)
def test_a_secret_that_a_server_hands_out_is_in_no_file(record, site, get, written, response):
    site.answer = response

    record(lambda: post(site))

    assert "api.example" in written()
    assert SECRET not in written()


def test_a_key_that_is_missing_on_one_side_still_matches(record, replay, site):
    record(lambda: (post(site, params={"api_key": SECRET, "n": 1}), post(site, json={"n": 2})))

    replay(lambda: (post(site, params={"n": 1}), post(site, json={"n": 2, "api_key": OTHER})))


def test_a_field_that_held_a_secret_of_the_conversation_may_not_be_dropped(using, record, miss, site):
    def signing_in(**fields):
        agent = using(tool(lambda: post(site, json={"n": 1, **fields}), name="sign_in"))
        return lambda: agent.run(f"Sign in with password={SECRET}")

    record(signing_in(word=SECRET))

    assert "JSON field word changed" in miss(signing_in())


def test_a_key_that_the_model_chose_is_data(using, record, get, path):
    record(
        lambda: using(tool(lambda name: get(f"/?key={name}"), name="look"), {"name": "favourite_colour"}).run(
            "go"
        )
    )

    assert "key: favourite_colour" in path.read_text()


def test_a_login_replays_but_its_placeholder_is_never_sent(record, replay, site, get):
    site.answer = Raw({"access_token": SECRET})

    def visit(page):
        token = json.loads(get("/login"))["access_token"]
        get(page, headers={"Authorization": f"Bearer {token}"})

    record(lambda: visit("/a"))
    replay(lambda: visit("/a"))
    with pytest.raises(ErrorCassette, match="needs a secret from a replayed response"):
        record(lambda: visit("/b"))
    record(lambda: visit("/b"), record="all")

    assert {headers["Authorization"] for headers in site.headers} == {None, f"Bearer {SECRET}"}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {"path": "/then?city=Oslo"},
            "address of the request changed:\n    GET http://api.example/[-now-]{+then+}",
        ),
        ({"path": "/now?city=Rome"}, "The request's parameter city changed:\n    [-Oslo-]{+Rome+}"),
        ({"body": b'{"at": "2031-01-02"}'}, "That looks like a date, new on each run: mark ask with"),
        ({"body": b'{"at": "2030-01-01", "x": null}'}, "The request's JSON field x changed"),
        ({"times": 2}, "It is asked more often than the 1 time it was recorded."),
    ],
)
def test_a_miss_explains_itself_and_fails_even_if_caught(using, record, miss, site, get, change, expected):
    def run(path="/now?city=Oslo", body=b'{"at": "2030-01-01"}', times=1):
        def ask():
            with suppress(Exception):
                for _ in range(times):
                    get(path, body=body)

        using(ask).run("go")

    record(run)
    message = miss(lambda: run(**change))

    assert message.startswith("helper, turn 1, GET http://api.example/")
    assert expected in message
    assert len(site.requests) == 1


def test_a_new_request_and_an_ignored_change(record, replay, miss, get):
    record(lambda: get("/?at=1700000000"))

    replay(lambda: get("/?at=1800000000"), ignore=[r"1\d{9}"])
    assert "This request is new" in miss(lambda: (get("/?at=1700000000"), get("/more")))


def test_equal_requests_replay_in_order(record, replay, site, get):
    site.script(Raw("pending"), Raw("done"))

    assert record(lambda: [get(), get()]) == replay(lambda: [get(), get()]) == ["pending", "done"]


def test_a_request_is_reused_only_while_its_reply_is(using, record, site, get, path):
    def run(prompt):
        using(tool(lambda: get(), name="ask")).run(prompt)

    record(lambda: run("go"))
    before = path.stat().st_mtime_ns
    record(lambda: run("go"))
    assert (len(site.requests), path.stat().st_mtime_ns) == (1, before)

    record(lambda: run("go again"))
    assert len(site.requests) == 2


@pytest.mark.parametrize(("status", "requests_made"), [(200, 1), (429, 2), (503, 2)])
@pytest.mark.parametrize("in_tool", [True, False])
def test_the_journal_keeps_a_success_but_no_passing_failure(
    using, record, replay, site, get, status, requests_made, in_tool
):
    site.script(Raw("first", status))
    run = (lambda: using(tool(lambda: get(), name="ask")).run("go").output) if in_tool else get

    with pytest.raises(ZeroDivisionError):
        record(lambda: run() and 1 / 0)

    assert record(run) == replay(run)
    assert len(site.requests) == requests_made


def test_recording_again_drops_what_is_no_longer_asked(record, site, get, path):
    record(lambda: (get("/old"), get("/kept")))
    record(lambda: (get("/kept"), get("/new")))

    assert [each["url"] for each in read_transcript(path).http] == [
        "http://api.example/kept",
        "http://api.example/new",
    ]
    assert len(site.requests) == 3


def test_a_tool_that_no_longer_asks_loses_its_exchange(using, record, get, path):
    record(lambda: using(tool(lambda: get() and "ok", name="ask")).run("go"))
    record(lambda: using(tool(lambda: "ok", name="ask")).run("go"))

    assert "api.example" not in path.read_text()


def test_a_replayed_cookie_that_the_server_turns_down_is_not_recorded(record, site):
    site.script(Raw("", headers={"Set-Cookie": f"sid={SECRET}"}), Raw("welcome"), Raw("who?", 401))

    def visit(page):
        with httpx.Client(proxy=site.root, verify=TLS, base_url="http://api.example") as client:
            client.get("/login")
            client.get(page)

    record(lambda: visit("/a"))
    with pytest.raises(ErrorCassette, match="needs a secret from a replayed response"):
        record(lambda: visit("/b"))


def test_old_exchanges_are_renewed_and_a_renamed_test_inherits(record, site, get, path):
    def use(path, **terms):
        cassette = Cassette(path, record="missing", policy=CassettePolicy(**terms))
        with cassette.in_use():
            get()
        cassette.close("passed")

    record(get)
    tape = read_transcript(path)
    use(path.with_name("renamed.yaml"), predecessor=lambda fits: tape if fits(tape) else None)
    assert read_transcript(path.with_name("renamed.yaml")).http == tape.http
    assert len(site.requests) == 1

    path.write_text(path.read_text().replace(tape.http[0]["date"], "2020-01-01"))
    use(path, max_age=30)
    assert len(site.requests) == 2


def test_a_recorded_tool_stores_its_result_alone(using, record, replay, get, path):
    agent = using(tool(lambda: get(), name="ask", recorded=True))

    assert record(lambda: agent.run("go").output) == replay(lambda: agent.run("go").output)
    assert "api.example" not in path.read_text()


def test_concurrent_runs_keep_their_own_responses(using, record, replay, site, get):
    site.script(*(Raw(f"ticket {number}") for number in range(6)))
    agent = using(tool(lambda: get(), name="ask"))

    async def fan_out():
        return [result.output for result in await asyncio.gather(*(agent.arun(f"go {n}") for n in range(6)))]

    assert record(lambda: asyncio.run(fan_out())) == replay(lambda: asyncio.run(fan_out()))


def test_a_thread_among_several_cassettes_sends_nothing(site, get, tmp_path):
    with (
        ThreadPool(1) as older,
        use_cassette(tmp_path / "a.yaml"),
        use_cassette(tmp_path / "b.yaml"),
        pytest.raises(ErrorCassette, match="Several cassettes are open"),
    ):
        older.apply(get)

    assert not site.requests


def test_a_request_after_the_end_is_refused(site, get, path):
    with use_cassette(path):
        context = copy_context()

    with pytest.raises(ErrorCassette, match="was closed"):
        context.run(get)


@pytest.mark.parametrize("mode", ["none", "missing"])
def test_the_user_s_own_mocks_win(path, site, mode):
    url = "http://api.example/x"
    with use_cassette(path, record=mode):
        with httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(201))) as client:
            assert client.get(url).status_code == 201
        with respx.mock as router:
            router.get(url).respond(202)
            for name in ("httpx", "async httpx"):
                assert CLIENTS[name]("GET", url, proxy=site.root)[0] == 202
        with responses.RequestsMock() as mock:
            mock.get(url, status=203)
            assert CLIENTS["requests"]("GET", url, proxy=site.root)[0] == 203

    assert not path.exists()


@pytest.mark.parametrize("client", ["httpx", "async httpx"])
@pytest.mark.parametrize("using_layer", ["httpcore", "httpx"])
@pytest.mark.parametrize("address", ["orders", "v1/chat/completions"])
def test_what_respx_passes_through_is_recorded(site, record, replay, miss, client, using_layer, address):
    site.answer = "Hi."

    def post(text="Hello"):
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
        with respx.mock(using=using_layer) as router:
            router.post(f"{site.root}/mocked").respond(202)
            router.route().pass_through()
            assert CLIENTS[client]("POST", f"{site.root}/mocked", body)[0] == 202
            content = CLIENTS[client]("POST", f"{site.root}/{address}", body)[2]
        return json.loads(content)["choices"][0]["message"]["content"]

    assert record(post, **LOCAL) == replay(post, **LOCAL) == "Hi."
    assert "Goodbye" in miss(lambda: post("Goodbye"), **LOCAL)
    assert len(site.requests) == site.connections == 1


def test_respx_may_pass_through_on_a_connection_that_is_kept(site, record, replay):
    def ask():
        options = {"limits": httpx.Limits(max_connections=1), "timeout": 2}
        with respx.mock() as router, httpx.Client(verify=TLS, trust_env=False, **options) as client:
            router.route().pass_through()
            return [client.get(f"{site.root}/{page}").text for page in range(3)]

    assert record(ask, **LOCAL) == replay(ask, **LOCAL)
    assert len(site.requests) == 3


@pytest.mark.parametrize("client", ["httpx", "async httpx2", "requests", "urllib", "aiohttp"])
def test_vcrpy_wins_as_it_records_and_as_it_replays(path, site, tmp_path, client):
    for mode in ("none", "missing"):
        with (
            use_cassette(path, record=mode, record_hosts=["127.0.0.1"]),
            vcr.use_cassette(tmp_path / "v.yaml"),
        ):
            assert CLIENTS[client]("GET", site.url)[2] == b'{"temp_c": 24}'

    assert len(site.requests) == 1
    assert not path.exists()
    with pytest.raises(ErrorCassetteMiss), use_cassette(path, record_hosts=["127.0.0.1"]):
        CLIENTS[client]("GET", site.url)


TESTS = """
    import os
    import sys
    from concurrent.futures import ThreadPoolExecutor

    import pytest

    from agentroute import Agent

    def get(page):
        import urllib3  # Only now, with the cassette already open.

        with urllib3.ProxyManager(os.environ["PROXY"]) as proxy:
            return proxy.request("GET", f"http://api.example/{page}").json()["temp_c"]

    def test_fixture(cassette):
        assert not {"urllib3", "httpx", "vcr", "wrapt"} & sys.modules.keys()
        assert get("fixture") == 24

    @pytest.mark.cassette
    def test_marker():
        assert get("marker") == 24

    def test_untouched():
        assert get("untouched") == 24

    @pytest.mark.live
    def test_live():
        assert get("live") == 24

    def test_agent():
        def ask():
            with ThreadPoolExecutor() as pool:
                return pool.submit(get, "thread").result()

        agent = Agent("a", model="m", tools=[ask])
        agent.output_validator(lambda output: f"{output} {get('validator')}")
        assert agent.run("go").output == "got 24 24"
        assert get("beside") == 24
"""


def test_under_pytest(project, using, site):
    using(tool(lambda: None, name="ask"))
    project.write("test_http.py", TESTS)

    project.pytest("--record", env={"PROXY": site.root}, is_forked=False).expect(0)
    site.paths.clear()
    project.pytest(env={"PROXY": site.root}, is_forked=False).expect(0)

    assert [path.rpartition("/")[2] for path in site.paths] == ["untouched", "live", "beside"]
    assert project.cassettes() == [f"test_http/test_{name}.yaml" for name in ("agent", "fixture", "marker")]


@pytest.mark.parametrize(
    "fields",
    [
        *({name: SECRET} for name in ("app_secret", "webhook_secret", "oauth_token_secret", "botToken")),
        {"jwt": SECRET},
        {"credentials": {"value": SECRET}},
        {"api_keys": [OTHER, SECRET]},
        {"password": 9876543210},
    ],
)
@pytest.mark.parametrize("is_sent", [False, True])
def test_a_credential_in_nested_json(record, replay, site, written, fields, is_sent):
    site.answer = Raw({"auth": {} if is_sent else fields, "count": 12345})

    def post():
        body = {"auth": fields if is_sent else {}}
        return httpx.post("http://api.example/", json=body, proxy=site.root, verify=TLS).json()["count"]

    assert record(post) == replay(post) == 12345
    assert "9876543210" not in written()
    assert OTHER not in written()


@pytest.mark.parametrize(
    "address", ["/track?state=CA&code=1Z999AA1012345678", "/users/user_2NNEqL2nrIRdJ194ndJqAHwEfx"]
)
@pytest.mark.parametrize("status", [200, 404])
def test_requests_that_differ_by_an_id_keep_their_answers(record, replay, site, get, address, status):
    site.script(*(Raw({"about": address + last, "last": last}, status) for last in "45"))

    def look_up(order):
        return {last: get(address + last) for last in order}

    assert record(lambda: look_up("45")) == replay(lambda: look_up("54"))


@pytest.mark.parametrize(
    "address",
    ["/t?grant_type=x&code=", "/oauth/t?code=", f"/back?state={OTHER}&code=", f"/api/run?code={OTHER}"],
)
def test_an_oauth_code_is_a_secret(record, replay, get, written, address):
    assert record(lambda: get(address + SECRET)) == replay(lambda: get(address + "test"))
    assert SECRET not in written()


def test_an_account_that_an_error_names_is_a_secret(record, site, get, written):
    site.answer = Raw({"error": {"message": f"Too large for organization org-{SECRET}"}}, 400)

    record(lambda: get("/v1/embeddings"))

    assert "Too large" in written()
    assert SECRET not in written()


@pytest.mark.parametrize(
    ("cookie", "said"),
    [
        ("America/Los_Angeles", "America/Los_Angeles"),
        ("America%2FLos_Angeles", "America/Los_Angeles"),
        ("2026-01-02T10:00:00Z", "2026-01-02T10:00:00Z"),
        ("support@shop.example", "support@shop.example"),
    ],
)
def test_a_harmless_cookie_is_hidden_in_its_header_alone(
    using, record, replay, site, get, written, cookie, said
):
    site.answer = Raw(said, headers={"Set-Cookie": f"choice={cookie}; Path=/"})
    agent = using(tool(lambda: get(), name="fetch"))

    assert record(lambda: agent.run("go").output) == replay(lambda: agent.run("go").output) == f"got {said}"
    assert "choice=<redacted:cookie>" in written()


def with_two_streams(url, agent):
    with (
        httpx.stream("GET", f"{url}/a", verify=TLS) as first,
        httpx.stream("GET", f"{url}/b", verify=TLS) as second,
    ):
        return second.read(), first.read()


def with_a_run_for_each_line(url, agent):
    with httpx.stream("GET", url, verify=TLS) as response:
        return [agent.run(line).output for line in response.iter_lines()]


def with_tasks_for_each_line(url, agent):
    async def main():
        async with httpx.AsyncClient(verify=TLS) as client, client.stream("GET", url) as response:
            return [
                (await asyncio.create_task(agent.arun(line))).output async for line in response.aiter_lines()
            ]

    return asyncio.run(main())


@pytest.mark.parametrize("work", [with_two_streams, with_a_run_for_each_line, with_tasks_for_each_line])
def test_calls_that_are_made_while_a_response_is_open_do_not_stall_a_replay(server, site, path, work):
    def run(**options):
        with use_cassette(path, record_hosts=["127.0.0.1"], **options) as cassette:
            result = work(site.url, Agent("a", model="m"))
        assert not cassette.session.timeline.has_stalled
        return result, path.read_text()

    site.answer = Raw(["one\n", "two\n"])

    assert run(record="missing") == run() == run(record="missing")
