"""Think blocks, bad samples, and replies that make no sense at all."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroute import Agent, ErrorModel, EventRestart, EventText
from agentroute.models.failures import provider_error
from agentroute.models.replies import raw_message, read_completion
from agentroute.models.streaming import EventSplitter, StreamAssembler
from agentroute.models.thinking import ThinkingFilter, without_thinking
from agentroute.models.wire.reasoning import keep_notes
from agentroute_harness import use_cassette
from tests.support.server import fail, say, sse


async def shown(agent):
    """What a stream's reader is left with, how often it had to start again, and the output."""
    text, restarts = "", 0
    async for event in agent.stream("hi"):
        if isinstance(event, EventRestart):
            text, restarts = "", restarts + 1
        elif isinstance(event, EventText):
            text += event.text
    return text, restarts, event.result.output


@pytest.mark.parametrize(
    ("content", "answer", "restarts"),
    [
        ("<think>Oslo? No.</think>Bergen.", "Bergen.", 0),
        ("\n<think>\nOslo?\n</think>\n\nBergen.", "Bergen.", 0),
        ("<thinking>Oslo?</thinking> <think></think>Bergen.", "Bergen.", 0),
        ("[THINK]Oslo?[/THINK][1] Bergen.", "[1] Bergen.", 0),
        ("Oslo? No.\n</think>\n\nBergen.", "Bergen.", 1),
        ("Write <think>this</think>.", "Write <think>this</think>.", 0),
        ("Close it with `</think>`.", "Close it with `</think>`.", 0),
        ("  <b>Bergen</b>", "  <b>Bergen</b>", 0),
        ("<thin", "<thin", 0),
    ],
)
async def test_a_leading_think_block_is_no_part_of_the_output(server, tmp_path, content, answer, restarts):
    server.answer = content
    agent = Agent("a", model="m")

    assert (await agent.arun("hi")).output == answer
    for record in ("missing", "none"):
        with use_cassette(tmp_path / "c.yaml", record=record):
            assert await shown(agent) == (answer, restarts, answer)


@pytest.mark.parametrize(
    "content",
    [
        "Split on the tag (</think>) and keep the rest.",
        "Strip it like so:\n```\n</think>\n```\nThat is all.",
        "1. Like so:\n   ~~~text\nHm.</think>Yes\n   ~~~",
        "Use `text.split(r'.*?</think>A')` for that.",
        '{"raw": "He said \\"Hm\\".</think>Yes"}',
        "</think> is the closing tag.",
        "It is **</think>**, or <code></think></code>, or \u201c</think>\u201d.",
        "The tags:\n</think>, which closes, and its opposite.",
    ],
)
def test_an_answer_may_mention_the_closing_tag(server, content):
    server.answer = content

    assert Agent("a", model="m").run("hi").output == content


@pytest.mark.parametrize(("thought", "answer"), [("Label it.", " billing"), ('A 5" pipe.', '{"size": 5}')])
def test_the_tag_still_ends_reasoning_before_a_label_or_json(server, thought, answer):
    server.answer = f"{thought}</think>{answer}"

    assert Agent("a", model="m").run("hi").output == answer.strip()


@pytest.mark.parametrize(
    "reasoning",
    [
        "",
        "Oslo? No.",
        "So it is **Bergen**",
        'I will say "Bergen."',
        'A 5" nail, in a ```json fence.\n',
        "Not (</think>), nor\n```\n</think>\n```\n",
    ],
)
@pytest.mark.parametrize("answer", ["**Bergen**", "bergen", '```json\n{"city": "Bergen"}\n```'])
def test_reasoning_may_have_no_opening_tag(server, reasoning, answer):
    server.answer = f"{reasoning}</think>{answer}"

    assert Agent("a", model="m").run("hi").output == answer


def test_a_think_block_before_a_typed_answer(server):
    server.script('<think>```json\n{"value": 1}\n```</think>{"value": 2}')

    assert Agent("a", model="m", output=int).run("hi").output == 2


@given(
    st.lists(st.sampled_from(["<think>", "</think>", "<", "think", ">", "/", " ", "a", "[THINK]", "</thi"]))
)
def test_streaming_never_shows_what_the_whole_text_would_hide(pieces):
    whole, piecewise = ThinkingFilter(), ThinkingFilter()
    expected = whole.feed("".join(pieces)) + whole.finish()

    assert "".join(map(piecewise.feed, pieces)) + piecewise.finish() == expected
    assert expected.endswith(without_thinking("".join(pieces)))


BAD_SAMPLES = [
    say(None),
    say(" \n"),
    say("<think>Never closed"),
    say(None, reasoning_content="Only this."),
    say("Half", finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
    say(None, finish="malformed_tool_use"),
    fail(400, "Failed to call a function.", code="tool_use_failed"),
    fail(400, "Failed to generate JSON.", code="json_validate_failed"),
    fail(424, "Model produced invalid sequence as part of ToolUse."),
    sse({"error": {"message": "?", "type": "invalid_request_error", "code": "tool_use_failed"}}),
]


@pytest.mark.parametrize("bad", BAD_SAMPLES)
async def test_a_bad_sample_is_asked_for_again_and_then_falls_back(server, pauses, bad):
    agent = Agent("a", model=["v/a", "v/b"])
    server.script(bad, "again", bad, bad, bad, "other")

    assert (await agent.arun("hi")).output == "again"
    assert (await shown(agent))[::2] == ("other", "other")
    assert [request["model"][2] for request in server.requests] == list("aaaaab")


def test_an_empty_reply_is_paid_for_and_never_replaces_a_recording(server, pauses, tmp_path):
    agent, path = Agent("a", model="m"), tmp_path / "c.yaml"
    server.script(say(None), "good")
    with use_cassette(path, record="missing"):
        assert agent.run("hi").usage.cost == 0.002
    server.answer = say(None)

    with pytest.raises(ErrorModel, match="neither text nor"), use_cassette(path, record="all"):
        agent.run("hi")

    with use_cassette(path):
        assert agent.run("hi").output == "good"


MESSAGE = {
    "content": [{"type": "text", "text": "a"}],
    "refusal": None,
    "reasoning_content": "r",
    "reasoning_details": [{"type": "reasoning.text", "text": "t", "index": 0}],
    "annotations": [{"type": "file"}],
    "tool_calls": [
        {"index": 0, "id": "c", "function": {"name": "n", "arguments": "{}"}, "extra_content": {}}
    ],
}
DETAILS = {"prompt_tokens_details": {"cached_tokens": 1}, "cost_details": {"upstream_inference_cost": 1}}
COMPLETION = {
    "model": "m",
    "provider": "p",
    "choices": [{"index": 0, "finish_reason": "stop", "message": MESSAGE, "delta": MESSAGE}],
    "usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": 1, "is_byok": True, **DETAILS},
}
METADATA = {"raw": "r", "error_type": "t", "provider_name": "p"}
AVAILABILITY = {"retryable": True, "retry_after": 1, "fallback_models": ["m"]}
ERROR = {
    "error": {
        "code": 400,
        "message": "m",
        "details": [{}],
        "metadata": METADATA,
        "availability": AVAILABILITY,
    }
}
JUNK = [
    None,
    True,
    -1,
    10**400,
    float("inf"),
    float("nan"),
    "",
    "x",
    "²",
    "\ud83d",
    [],
    [None],
    [[]],
    {},
    {"a": 1},
]


def damaged(value):
    """Every copy of `value` that has one part missing or replaced by junk."""
    yield from JUNK
    if isinstance(value, list):
        yield from ([item] for item in damaged(value[0]))
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield {name: other for name, other in value.items() if name != key}
            yield from (value | {key: item} for item in damaged(inner))


def read(completion):
    reply = read_completion(completion)
    keep_notes(reply.message, raw_message(completion), "origin", has_tools=True)
    assert isinstance(reply.answer, str)
    assert reply.usage.total_cost_usd >= 0 and reply.usage.input_tokens >= 0


def read_stream(*chunks):
    splitter, assembler = EventSplitter(), StreamAssembler(str.strip, lambda *piece: None)
    for data in [data for chunk in chunks for data in splitter.feed(chunk)] + splitter.finish():
        assembler.feed(data)
    read(assembler.completion())


def event(value):
    return f"data: {json.dumps(value)}\n\n".encode()


def test_a_damaged_reply_raises_only_our_own_error():
    for body in [*damaged(COMPLETION), *damaged(ERROR)]:
        assert str(provider_error(body, status=400))
        with suppress(ErrorModel):
            read(body)
        with suppress(ErrorModel):
            read_stream(event(body), event(COMPLETION), event(body))


@settings(max_examples=200)
@given(
    st.lists(
        st.binary() | st.sampled_from([b"data:", b"error:", b"\n\n", b"\r", b"[" * 2000, event(COMPLETION)])
    )
)
def test_any_bytes_in_a_stream_raise_only_our_own_error(chunks):
    with suppress(ErrorModel):
        read_stream(*chunks)
