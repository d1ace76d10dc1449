"""Whatever a client sends, a server answers or a cassette holds, only the harness's own errors come out."""

import json
from contextlib import suppress
from copy import deepcopy
from urllib.parse import urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentroute import ErrorModel
from agentroute.models.base import Reply, assistant_message, message_text, requested_call
from agentroute_harness.providers.call import DamagedWire
from agentroute_harness.providers.messages import HttpRequest, HttpResponse
from agentroute_harness.providers.registry import read_call
from agentroute_harness.secrets import Scrubber
from agentroute_harness.transcript.model import Turn

ASKED, CALL = {"role": "user", "content": "Hi"}, {"name": "f", "arguments": "{}"}
CHAT = {
    "model": "gpt-4o",
    "tools": [{"type": "function", "function": {"name": "f", "parameters": {}}}],
    "messages": [
        ASKED,
        {"role": "assistant", "tool_calls": [{"id": "1", "function": CALL}]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
    ],
}
RESPONSES = {
    "model": "gpt-4o",
    "tools": [{"type": "shell"}],
    "input": [
        ASKED,
        {"type": "function_call", "call_id": "1", **CALL},
        {"type": "shell_call_output", "id": "1"},
    ],
}
CLAUDE = {
    "model": "claude-sonnet-4-5",
    "anthropic_version": "1",
    "system": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}],
    "messages": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "f", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "ok"}]},
    ],
}
GEMINI = {
    "systemInstruction": {"parts": [{"text": "a"}]},
    "contents": [
        {"role": "model", "parts": [{"functionCall": {"name": "f"}, "thoughtSignature": "a"}]},
        {"parts": [{"functionResponse": {"name": "f", "response": {"a": 1}}}, {"text": "Hi"}]},
    ],
}
CONVERSE = {
    "messages": [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "f"}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"json": {}}]}}]},
    ]
}
STREAM = {"stream": True}
REQUESTS = [
    *(("/chat/completions", CHAT), ("/chat/completions", CHAT | STREAM)),
    *(("/responses", RESPONSES), ("/responses", RESPONSES | STREAM)),
    *(
        ("/messages", CLAUDE),
        ("/messages", CLAUDE | STREAM),
        ("/model/m/invoke-with-response-stream", CLAUDE),
    ),
    *(("/models/gemini-2.5-flash:generateContent", GEMINI), ("/models/m:streamGenerateContent", GEMINI)),
    *(("/model/amazon.nova-lite-v1:0/converse", CONVERSE), ("/model/m/converse-stream", CONVERSE)),
    *(("/api/chat", CHAT | STREAM), ("/api/generate", {"model": "m", "prompt": "Hi", "stream": False})),
]
ODD = [
    None,
    True,
    -1,
    1e400,
    10**30,
    "",
    "x",
    "\ud800",
    [],
    [None],
    ["x"],
    [{}],
    {},
    {"x": 1},
    {"$said": "x"},
]
REPLY = Reply(assistant_message("Hello.", [requested_call("f_0", "f", '{"a": 1}')]))
REPLY.usage.input_tokens = 9


def call_of(path, body):
    return read_call(HttpRequest("POST", urlsplit(f"http://127.0.0.1{path}"), [], json.dumps(body).encode()))


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def spoiled(data, value):
    """A copy of `value` in which one part is replaced or gone."""
    value = deepcopy(value)
    holder, key = data.draw(st.sampled_from(list(places(value))))
    if data.draw(st.integers(0, 5)):
        holder[key] = data.draw(st.sampled_from(ODD))
    else:
        del holder[key]
    return value


@pytest.mark.parametrize(("path", "body"), REQUESTS, ids=[path for path, _ in REQUESTS])
def test_a_written_reply_reads_back(path, body):
    call = call_of(path, body)

    received = call.read_response(call.write_reply(REPLY), Scrubber())

    assert received.reply.text == "Hello."
    assert received.reply.tool_calls == ([] if "generate" in path.split("/") else REPLY.tool_calls)
    assert received.reply.usage.input_tokens == 9


@settings(max_examples=100, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(REQUESTS), st.data())
def test_a_spoiled_request_response_or_wire(sent, data):
    path, body = sent
    if (odd := call_of(path, spoiled(data, body))) and odd.kind == "chat":
        assert odd.write_reply(REPLY).status == 200
        assert all(isinstance(message_text(each), str) for each in odd.messages)
        odd.as_read_in([REPLY.message]).for_sending()

    call = call_of(path, body)
    good = call.write_reply(REPLY)
    if call.is_streamed:
        framing = call._provider.framing
        chunks = good.chunks
        with suppress(AttributeError, TypeError, LookupError):  # Some events cannot even be framed.
            chunks = framing.join(spoiled(data, framing.split(good.content, is_whole=True)), is_whole=True)
    else:
        chunks = [json.dumps(spoiled(data, json.loads(good.content))).encode()]
    content = b"".join(chunks)[: data.draw(st.none() | st.none() | st.integers(0, 600))]
    response = HttpResponse(
        data.draw(st.sampled_from([200, 200, 200, 400])), good.headers, [content], data.draw(st.booleans())
    )
    with suppress(ErrorModel):
        received = call.read_response(response, Scrubber())
        assert isinstance(received.reply.text, str)
        assert received.reply.usage.total_cost_usd >= 0
        call.replay(received.wire, received.reply.message)

    wire = spoiled(data, call.read_response(good, Scrubber()).wire)
    call.can_replay(Turn(None, Reply(REPLY.message), wire=wire))
    with suppress(DamagedWire):
        call.replay(wire, REPLY.message)
