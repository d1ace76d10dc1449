"""Other people's recordings of Gemini and Bedrock, served on loopback to the real SDKs.

What the trace must hold is taken from the SDK's own reading of the same bytes, with no cassette in use.
"""

import json
import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import requests
import yaml

from agentroute_harness import use_cassette
from tests.replay.sdks.native_apis import aws_client, gemini_client, origin
from tests.support.server import Raw

DATA = os.environ.get("AGENTROUTE_TEST_DATA")
pytestmark = pytest.mark.skipif(not DATA, reason="AGENTROUTE_TEST_DATA is not set")
# USD per million tokens: input, output, cache read, cache write.
PRICES = {"gemini-2.5-flash": (0.3, 2.5, 0, 0), "amazon.nova-lite-v1:0": (0.06, 0.24, 0, 0)}
PRICES["us.anthropic.claude-3-7-sonnet-20250219-v1:0"] = (3, 15, 0.3, 3.75)


def recordings(*patterns):
    return sorted(file for pattern in patterns for file in Path(DATA or "none").glob(f"providers/{pattern}"))


@pytest.fixture
def both_ways(server, path):
    """Run `ask(path, body)` on each request of a file: bare, recording and replaying. All must agree."""

    def both_ways(file, ask):
        exchanges = yaml.safe_load(file.read_text())["interactions"]

        def serve():
            for response in (each["response"] for each in exchanges):
                headers = {name.lower(): values[0] for name, values in response["headers"].items()}
                kept = {
                    name: headers[name]
                    for name in headers
                    if name.startswith(("x-amzn-bedrock", "content-enc"))
                }
                server.script(Raw(response["body"]["string"], 200, kept, headers["content-type"]))

        def ask_all():
            sent = [each["request"] for each in exchanges]
            return [ask(urlsplit(each["uri"]).path, json.loads(each["body"])) for each in sent]

        serve()
        bare = ask_all()
        serve()
        with use_cassette(path, record="missing") as live:
            assert ask_all() == bare
        server.stop()
        with use_cassette(path) as replayed:
            assert ask_all() == bare
        assert replayed.trace == live.trace
        return bare, live.trace

    return both_ways


def check(trace, model, text, calls, tokens):
    assert trace.runs[-1].steps[-1].text == text
    assert [
        (call.name, call.args) for run in trace.runs for step in run.steps for call in step.tool_calls
    ] == calls
    assert (trace.usage.input_tokens, trace.usage.output_tokens) == (
        tokens[0] + tokens[2] + tokens[3],
        tokens[1],
    )
    if model in PRICES:
        assert trace.usage.cost == pytest.approx(
            sum(map(float.__mul__, map(float, tokens), PRICES[model])) / 1e6
        )


@pytest.mark.parametrize("file", recordings("gemini/test_call*"), ids=lambda file: file.stem)
def test_gemini(file, both_ways, server):
    def ask(path, body):
        with gemini_client(server) as sdk:
            request = {"model": "gemini-2.5-flash", "contents": body["contents"]}
            is_streamed = "stream" in path
            chunks = (
                sdk.models.generate_content_stream(**request)
                if is_streamed
                else [sdk.models.generate_content(**request)]
            )
            return [chunk.model_copy(update={"sdk_http_response": None}) for chunk in chunks]

    replies, trace = both_ways(file, ask)

    counts = [chunks[-1].usage_metadata for chunks in replies]
    read = sum(each.prompt_token_count for each in counts)
    written = sum(each.total_token_count for each in counts) - read
    calls = [
        (call.name, call.args)
        for chunks in replies
        for chunk in chunks
        for call in chunk.function_calls or []
    ]
    check(
        trace,
        "gemini-2.5-flash",
        "".join(chunk.text or "" for chunk in replies[-1]),
        calls,
        (read, written, 0, 0),
    )
    assert [run.turns for run in trace.runs] == [len(replies)]
    assert [call.result for call in trace.tool_calls] == ["Welcome to Moria!", "Life before Death"][
        : len(calls)
    ]


@pytest.mark.parametrize(
    "file", recordings(*(f"gemini/test_gemini__test_{c}*" for c in "npt")), ids=lambda file: file.stem
)
def test_gemini_streamed_as_one_array(file, both_ways, server):
    replies, trace = both_ways(
        file, lambda path, body: requests.post(origin(server) + path, json=body).json()
    )

    parts = [
        [part for each in chunks for part in each["candidates"][0]["content"]["parts"]] for chunks in replies
    ]
    text = "".join(part.get("text", "") for part in parts[-1] if not part.get("thought"))
    calls = [part["functionCall"] for each in parts for part in each if "functionCall" in part]
    read, total = (
        sum(chunks[-1]["usageMetadata"][f"{name}TokenCount"] for chunks in replies)
        for name in ("prompt", "total")
    )
    check(trace, "", text, [(call["name"], call["args"]) for call in calls], (read, total - read, 0, 0))
    assert [run.turns for run in trace.runs] == [len(replies)]
    assert trace.usage.cost > 0


@pytest.mark.parametrize("file", recordings("bedrock/*converse_stream*"), ids=lambda file: file.stem)
def test_bedrock_converse(file, both_ways, server):
    def ask(path, body):
        with aws_client("bedrock-runtime", server) as sdk:
            return list(sdk.converse_stream(modelId=unquote(path.split("/")[2]), **body)["stream"])

    replies, trace = both_ways(file, ask)

    def inside(name, events):
        return [event[name] for event in events if name in event]

    deltas = inside("delta", inside("contentBlockDelta", replies[-1]))
    arguments = "".join(inside("input", inside("toolUse", deltas)))
    calls = [
        (each["start"]["toolUse"]["name"], json.loads(arguments))
        for each in inside("contentBlockStart", replies[-1])
    ]
    counts = [inside("metadata", events)[0]["usage"] for events in replies]
    names = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    tokens = [sum(inside(name, counts)) for name in names]
    check(trace, unquote(server.paths[0].split("/")[2]), "".join(inside("text", deltas)), calls, tokens)


@pytest.mark.parametrize("file", recordings("bedrock/*invoke*"), ids=lambda file: file.stem)
def test_other_models_on_bedrock_replay_and_are_marked_as_unread(file, both_ways, server):
    def ask(path, body):
        request = {"modelId": unquote(path.split("/")[2]), "body": json.dumps(body)}
        with aws_client("bedrock-runtime", server) as sdk:
            if path.endswith("stream"):
                return list(sdk.invoke_model_with_response_stream(**request)["body"])
            return sdk.invoke_model(**request)["body"].read()

    _, trace = both_ways(file, ask)

    assert (trace.turns, trace.unread_calls, trace.usage.cost) == (0, 1, None)


@pytest.mark.parametrize("file", recordings("gemini/*embedding*"), ids=lambda file: file.stem)
def test_gemini_embeddings(file, both_ways, server):
    [reply], trace = both_ways(
        file, lambda path, body: requests.post(origin(server) + path, json=body).json()
    )

    assert (trace.turns, trace.other_usage.model_calls) == (0, 1)
    assert trace.usage.input_tokens == reply.get("usageMetadata", {}).get("promptTokenCount", 0)
