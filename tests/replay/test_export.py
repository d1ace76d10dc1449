"""`agentroute cassette export`, checked with vcrpy and the real SDKs."""

import asyncio
import gzip
import shutil
from pathlib import Path

import openai
import pytest
import requests
import vcr

from agentroute import Agent, EventText, tool
from agentroute_harness import use_cassette
from tests.replay.sdks.apis import Chat, Messages, Responses, client
from tests.replay.sdks.native_apis import NATIVE_APIS
from tests.support.format_1 import exercise
from tests.support.server import Raw, call, fail

SECRET = "s3cr3tV4lue9876543210abc"
PROMPT = "Be kind to each customer. " * 100


@pytest.fixture
def round_trip(project, server):
    """Record a function, export it, and check that it gives the same under vcrpy with no server."""

    def round_trip(function, *, record_hosts=(), **options):
        with use_cassette(project.root / "cassettes/deep/a.yaml", record="all", record_hosts=record_hosts):
            live = function()
        output = project.command("cassette", "export", "--vcr").expect(0).stdout
        assert output == "cassettes/deep/a.yaml → exported/deep/a.yaml\n1 cassette exported.\n"
        server.stop()
        with vcr.use_cassette(project.root / "exported/deep/a.yaml", record_mode="none", **options) as played:
            assert function() == live
        assert played.all_played
        return live

    return round_trip


@pytest.mark.parametrize("how", ["sync", "async stream"])
@pytest.mark.parametrize("kind", [Chat, Responses, Messages])
def test_an_sdk_replays_under_vcrpy_and_the_export_imports_again(project, server, round_trip, kind, how):
    api = kind(server)
    server.script(api.says(None, "Oslo", "Rome"), api.says("Warm in both."))

    def ask():
        return api.run("Weather?", how=how, instructions=PROMPT, key=SECRET)

    assert round_trip(ask) == "Warm in both."
    assert SECRET not in project.read("exported/deep/a.yaml")
    project.command("cassette", "import", "exported", "--to", "back").expect(0)
    with use_cassette(project.root / "back/deep/a.yaml"):
        assert ask() == "Warm in both."


@pytest.mark.parametrize("kind", NATIVE_APIS)
def test_a_native_api_replays_under_vcrpy(server, round_trip, kind):
    api = kind(server)
    server.script(api.says("Looking.", "Oslo"), api.says("Warm."))

    assert round_trip(lambda: api.run("Weather?", stream=True)) == "Warm."


def test_embeddings_replay_under_vcrpy(server, round_trip):
    server.script(Raw({"data": [{"index": 0, "embedding": [0.5, 1.0]}], "usage": {"prompt_tokens": 2}}))

    def embed():
        with client(openai.OpenAI, server) as sdk:
            return sdk.embeddings.create(model="m", input="Oslo").data[0].embedding

    assert round_trip(embed) == [0.5, 1.0]


def test_a_rejected_request_replays_as_the_sdks_error(server, round_trip):
    server.script(fail(400, "too long"))

    def ask():
        with pytest.raises(openai.BadRequestError) as raised:
            Chat(server).run("Weather?")
        return raised.value.body["message"]

    assert round_trip(ask) == "too long"


def test_an_sdk_call_inside_a_tool_is_put_between_its_callers_turns(server, round_trip):
    api = Chat(server)
    server.script(api.says(None, "Oslo"), "inner", api.says(None, "Rome"), "second", "outer", "after")

    def ask():
        return api.run("Weather?", tool=api_tool), api.run("Thanks")

    def api_tool(city):
        return api.run(f"And in {city}?")

    assert round_trip(ask) == ("outer", "after")


def test_our_agent_replays_under_vcrpy_with_its_bodies_matched(server, round_trip):
    clerk = Agent("clerk", model="m", instructions="Count.")
    agent = Agent("a", model="m", instructions=PROMPT, tools=[clerk.as_tool(), tool(lambda: 7, name="count")])
    (argument,) = agent.tools[0].schema["parameters"]["properties"]
    server.script(call("count"), call("clerk", **{argument: "How many?"}), "Seven.", "There are seven.")

    assert round_trip(lambda: agent.run("Go").output, match_on=["uri", "body"]) == "There are seven."


def test_our_agents_stream_replays_under_vcrpy(round_trip):
    async def stream():
        events = Agent("a", model="m").stream("Hello")
        return "".join([event.text async for event in events if isinstance(event, EventText)])

    assert round_trip(lambda: asyncio.run(stream())) == "echo: Hello"


def test_plain_http_replays_under_vcrpy(server, round_trip):
    server.script(Raw(gzip.compress(b"packed"), headers={"Content-Encoding": "gzip"}), Raw(b"\0\xff", 404))

    def fetch():
        first = requests.get(f"{server.url}/a", params={"q": "é &", "api_key": SECRET})
        second = requests.post(f"{server.url}/b", json={"n": 1})
        return first.text, second.status_code, second.content

    options = {"match_on": ["method", "path", "query", "body"], "filter_query_parameters": ["api_key"]}
    assert round_trip(fetch, record_hosts=["127.0.0.1"], **options) == ("packed", 404, b"\0\xff")


def test_a_format_1_cassette_takes_its_address_from_the_environment(project, server):
    shutil.copy(Path(__file__).parent / "format_1.yaml", project.root)
    project.command("cassette", "export", "format_1.yaml", "--vcr", "--to", "old.yaml").expect(0)

    with vcr.use_cassette(project.root / "old.yaml", record_mode="none") as played:
        assert {request.uri for request in played.requests} == {f"{server.url}/chat/completions"}
        assert exercise()[:3] == ["Refunded.", "You are welcome.", "A square."]
    assert not server.requests


def test_a_plain_export_needs_no_shared_part_and_replaces_nothing(project, server):
    agent = Agent("a", model="m", instructions=PROMPT)
    with use_cassette(project.root / "cassettes/a.yaml", record="all"):
        agent.run("Hi")

    project.command("cassette", "export").expect(0)
    assert "exists. Pass --force" in project.command("cassette", "export").expect(2).text
    in_place = project.command("cassette", "export", "--vcr", "--to", "cassettes", "--force")
    assert "never replaces a recording" in in_place.expect(2).text
    shutil.rmtree(project.root / "cassettes")

    with use_cassette(project.root / "exported/a.yaml"):
        assert agent.run("Hi").output == "echo: Hi"


def test_an_address_is_stored_without_its_credentials(project, server):
    base = server.url.replace("//", f"//me:{SECRET}@") + f"/{SECRET[::-1]}/openai"
    with (
        use_cassette(project.root / "a.yaml", record="all"),
        openai.OpenAI(base_url=base, api_key="k") as sdk,
    ):
        query = {"api-version": "1", "sig": "hush"}
        sdk.chat.completions.create(
            model="m", messages=[{"role": "user", "content": "Hi"}], extra_query=query
        )

    path = "/<redacted:path>/openai/chat/completions?api-version=1"
    assert f'url: "{server.url}{path}"' in project.read("a.yaml")
