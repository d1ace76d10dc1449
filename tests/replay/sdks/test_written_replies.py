"""Each provider reads what it writes."""

import json
from urllib.parse import urlsplit

import pytest

from agentroute.models.base import Reply, assistant_message, requested_call
from agentroute_harness.providers.messages import HttpRequest
from agentroute_harness.providers.registry import read_call
from agentroute_harness.secrets import Scrubber
from tests.fuzz.exchanges import TURNS

REPLY = Reply(assistant_message("Hello.", [requested_call("f_0", "f", '{"a": 1}')]))
REPLY.usage.input_tokens = 9


@pytest.mark.parametrize(("path", "body"), [turn[:2] for turn in TURNS], ids=[turn[0] for turn in TURNS])
def test_a_written_reply_reads_back(path, body):
    call = read_call(HttpRequest("POST", urlsplit(f"http://127.0.0.1{path}"), [], json.dumps(body).encode()))

    received = call.read_response(call.write_reply(REPLY), Scrubber())

    assert received.reply.text == "Hello."
    assert received.reply.tool_calls == ([] if "generate" in path.split("/") else REPLY.tool_calls)
    assert received.reply.usage.input_tokens == 9
