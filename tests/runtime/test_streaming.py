"""`agent.stream()`, and the streams that servers really send."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentroute import (
    Agent,
    ErrorModel,
    EventRestart,
    EventText,
    EventToolEnd,
    EventToolStart,
    Request,
    resolve_model,
)
from agentroute.models.streaming import EventSplitter
from tests.support.server import Raw, call, say, sse


def delta(finish=None, native=None, /, **fields):
    return {
        "choices": [{"index": 0, "delta": fields, "finish_reason": finish, "native_finish_reason": native}]
    }


def piece(arguments=None, name=None, **more):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **more}])


def raw(*pieces):
    return Raw(list(pieces), content_type="text/event-stream")


def dropped(stream):
    """`stream`, on a connection that breaks where it should have ended."""

    def body():
        yield from stream.body
        raise ConnectionResetError

    return Raw(body(), content_type=stream.content_type)


async def events_of(agent):
    return [event async for event in agent.stream("go")]


@pytest.fixture
def read(server):
    async def read(answer):
        server.script(answer)
        return await resolve_model("m").complete(Request("", [], on_text=lambda text: None))

    return read


async def test_the_events_of_a_run(server):
    def double(n: int) -> int:
        return 2 * n

    asking = call("double", n="2")
    server.script(asking, "It is 4.", asking, "It is 4.")
    agent = Agent("a", model="m", tools=[double])

    *events, last = await events_of(agent)

    id = asking["choices"][0]["message"]["tool_calls"][0]["id"]
    start, end = EventToolStart(id, "double", {"n": 2}), EventToolEnd(id, "double", "4")
    assert events == [start, end, EventText("It i"), EventText("s 4.")]
    assert not any(event.result for event in events)
    assert last.result == await agent.arun("go")
    assert server.requests[0]["stream_options"] == {"include_usage": True}
    assert server.connections == 1


async def test_text_is_taken_back_before_a_retry_or_a_new_answer(server, pauses):
    broken = sse(delta(content="Hal"), {"choices": [], "error": {"code": 502, "message": "lost"}}, done=False)
    server.script(broken, "four", Raw(say("4")))

    *events, last = await events_of(Agent("a", model="m", output=int))

    assert [type(event) for event in events] == [EventText, EventRestart] * 2 + [EventText]
    assert "lost" in events[1].reason
    assert (events[-1].text, last.result.output) == ("4", 4)


async def test_a_failure_is_raised_to_the_reader(server):
    server.script(say("Half", finish="length"))

    with pytest.raises(ErrorModel, match="cut off"):
        await events_of(Agent("a", model="m"))


HALF = delta(content="Half")
LOST = {"error": {"code": 400, "message": "bad input"}}


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (sse(HALF, delta("length"), LOST), "rejected", "bad input"),
        (sse(HALF, {"choices": [LOST]}), "rejected", "bad input"),
        (sse(HALF, {"error": "out of memory"}, done=False), "unavailable", "out of memory"),
        (
            sse(HALF, {"object": "error", "message": "bad input", "code": 400}, done=False),
            "rejected",
            "bad input",
        ),
        (
            raw('error: {"code": 400, "message": "bad input"}\n\n', "data: [DONE]\n\n"),
            "rejected",
            "bad input",
        ),
        (lambda _: dropped(sse(HALF, LOST, done=False)), "rejected", "bad input"),
        (lambda _: dropped(sse(HALF, done=False)), "unavailable", "cut before its end"),
        (sse(HALF, done=False), "unavailable", "cut before its end"),
        (raw('data: {"choices": [{"del'), "unavailable", "cut before its end"),
        (sse(HALF, delta("stop"), delta("error")), "unavailable", "mid-reply"),
        (sse(HALF, delta("length"), delta("stop")), "truncated", "token limit"),
        (sse(HALF, delta("stop", "stop"), delta("stop", "length")), "truncated", "token limit"),
        (sse(delta(refusal="I will"), delta("stop", refusal=" not.")), "refused", "I will not."),
        (sse(delta(content=5)), "unavailable", "not a chat completion"),
    ],
)
def test_failures_inside_a_stream(failure, answer, kind, words):
    error = failure(answer)

    assert error.kind == kind
    assert words in str(error)


OK, USAGE = delta(content="ok"), {"usage": {"prompt_tokens": 3, "cost": 0.5}}


@pytest.mark.parametrize(
    "answer",
    [
        sse(OK, delta("stop"), delta("stop") | USAGE),
        sse({"choices": [], "usage": None}, OK, delta("stop"), {"choices": []} | USAGE),
        sse(OK | USAGE),
        sse(OK, delta("stop") | USAGE, done=False),
        lambda _: dropped(sse(OK, delta("stop") | USAGE)),
        sse(delta(content=[{"type": "thinking"}, {"type": "text", "text": "ok"}]), USAGE),
        sse(OK, {"choices": [{"index": 1, "delta": {"content": "another"}}]}, USAGE),
        raw(
            ": PROCESSING\n\nevent: x\nid: 1\ndata:\n\n",
            f"data:{json.dumps(delta('stop', content='ok') | USAGE)}",
        ),
        raw("\ufeff", *sse(OK, USAGE).body, "data: after the end\n\n"),
    ],
)
async def test_odd_but_good_streams(read, answer):
    reply = await read(answer)

    assert (reply.text, reply.usage.input_tokens, reply.usage.cost) == ("ok", 3, 0.5)


A, B = '{"a": 1}', '{"b": 2}'
TWO_CALLS = {
    "interleaved": [
        piece("", "f", index=0, id="1"),
        piece(B, "g", index=1, id="2"),
        piece(A, "", index=0, id=""),
    ],
    "always index 0": [piece(A, "f", index=0, id="1"), piece(B, "g", index=0, id="2")],
    "no index": [piece(A[:3], "f", id="1"), piece(A[3:]), piece(B, "g", id="2")],
    "an index only at first": [piece("", "f", index=0, id="1"), piece(A), piece(B, "g", index=1, id="2")],
    "no index or id": [piece(A, "f", id=""), piece(B, "g", id="")],
    "a repeated name": [piece("", "f", index=0), piece(A, "f", index=0), piece(B, "g", index=1)],
    "an id a piece": [piece("", "f", index=0, id="1"), piece(A, index=0, id="x"), piece(B, "g", index=1)],
    "objects": [piece({"a": 1}, "f", index=0), piece({"b": 2}, "g", index=1)],
}


@pytest.mark.parametrize("manner", TWO_CALLS)
async def test_tool_calls_in_pieces(read, manner):
    reply = await read(sse(*TWO_CALLS[manner]))

    assert [tuple(each["function"].values()) for each in reply.tool_calls] == [("f", A), ("g", B)]


async def test_reasoning_fragments_are_joined_by_type_and_index(read):
    text, summary = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.summary", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "e30="}
    fragments = [text | {"text": "Let "}, text | {"text": "me"}, text | {"signature": "s"}]
    fragments += [summary | {"summary": "In "}, summary | {"summary": "short"}, sealed, sealed]

    reply = await read(sse(*[delta(reasoning_details=[each]) for each in fragments], OK))

    joined = [text | {"text": "Let me", "signature": "s"}, summary | {"summary": "In short"}, sealed, sealed]
    assert reply.message["reasoning_details"] == joined


@given(
    texts=st.lists(st.text(st.sampled_from("a:é😀 \n\r\u2028\u2029\x85\ufeff")), max_size=4),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    data=st.data(),
)
def test_a_stream_split_at_any_bytes_gives_the_same_events(texts, newline, data):
    lines = [f": note\ndata: [\ndata: {json.dumps(text, ensure_ascii=False)}]\n\n" for text in texts]
    stream = "".join(lines).replace("\n", newline).encode()
    anywhere = sorted(data.draw(st.lists(st.integers(0, len(stream)))))

    for cuts in (anywhere, range(len(stream)), *([at] for at in range(len(stream)))):
        splitter = EventSplitter()
        chunks = [stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        events = [event for chunk in chunks for event in splitter.feed(chunk)] + splitter.finish()
        assert [json.loads(event)[0] for event in events] == texts
