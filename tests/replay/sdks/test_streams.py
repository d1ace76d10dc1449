"""Another SDK's streams: passed on as they arrive, stored assembled, and replayed as the same events."""

import json
import threading
from contextlib import suppress

import anthropic
import openai
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroute_harness import ErrorCassette, ErrorCassetteMiss, use_cassette
from tests.replay.http.clients import CLIENTS
from tests.replay.sdks.apis import client, fours
from tests.support.server import Raw, Server, call, fail, say, sse, streamed

SECRET, OTHER = "s3cr3tV4lue9876543210abc", "0therV4lue0123456789zzzz"
HELLO = [{"role": "user", "content": "Hello"}]


def chunk(index=0, finish=None, logprobs=None, **delta):
    choice = {"index": index, "delta": delta, "finish_reason": finish, "logprobs": logprobs}
    return {"id": "gen-1", "model": "m", "choices": [choice]}


@pytest.mark.parametrize("how", ["sync stream", "async stream"])
def test_a_stream_replays_as_the_same_events(api, server, record, replay, path, how):
    server.script(api.says("Looking.", "Oslo", "Rome"), api.says("It is warm in both. " * 50))
    record(lambda: api.run("Weather?", how=how))
    live, api.events = api.events, []

    replay(lambda: api.run("Weather?", how=how))

    assert api.events == live
    assert len(path.read_text().splitlines()) < 130


def test_a_secret_split_over_chunks_is_in_no_file(api, server, record, replay, written, monkeypatch):
    def run(secret):
        monkeypatch.setenv("SHOP_API_KEY", secret)
        given = []
        said = api.run(f"use api_key={secret}", how="stream", tool=lambda city: given.append(city) or "ok")
        return said, given

    server.script(api.says(None, SECRET), api.says(f"I used {SECRET}."))
    with pytest.raises(ZeroDivisionError):
        record(lambda: run(SECRET) and 1 / 0)
    journal = written()
    record(lambda: run(SECRET))

    assert not any(piece in journal + written() for piece in ("s3cr", "cr3t", "V4lu", "4lue"))
    assert replay(lambda: run(OTHER)) == (f"I used {OTHER}.", [OTHER])


def test_a_secret_in_reasoning_or_log_probabilities_is_in_no_file(server, record, written):
    thoughts = [chunk(reasoning_content=piece) for piece in fours(SECRET)]
    words = [chunk(content=piece, logprobs={"content": [{"token": piece}]}) for piece in fours(SECRET)]
    server.script(sse(*thoughts, *words, chunk(finish="stop")))
    messages = [{"role": "user", "content": f"password={SECRET}"}]

    with client(openai.OpenAI, server) as sdk:
        record(
            lambda: list(
                sdk.chat.completions.create(model="m", messages=messages, stream=True, logprobs=True)
            )
        )

    assert "reasoning_content" in written()
    assert "s3cr" not in written()


@pytest.fixture
def slow(server):
    """A stream that holds back all but its first chunk until this event is set."""
    go_on = threading.Event()

    def pieces():
        first, *others = streamed(say("One, two, three.")).body
        yield first
        assert go_on.wait(10)
        yield from others

    server.script(Raw(pieces(), content_type="text/event-stream"))
    yield go_on
    go_on.set()


def test_a_stream_is_not_held_back_while_recording(server, slow, path):
    with use_cassette(path, record="missing") as cassette, client(openai.OpenAI, server) as sdk:
        for _ in sdk.chat.completions.create(model="m", messages=HELLO, stream=True):
            slow.set()

    assert cassette.trace.runs[0].output == "One, two, three."


def test_a_stream_that_is_left_early_replays_that_far(server, slow, record, replay, path):
    left_open = []
    with client(openai.OpenAI, server) as sdk:

        def ask(**options):
            left_open.append(sdk.chat.completions.create(model="m", messages=HELLO, **options))
            return left_open[-1]

        def first():
            return next(ask(stream=True)).choices[0].delta.content

        assert record(first) == replay(first) == "One,"
        for further in (lambda: list(ask(stream=True)), ask):
            with pytest.raises(ErrorCassetteMiss, match=r"read further.*\n.* --rerecord"):
                replay(further)
        left_open[0].close()

    assert "cost: null" in path.read_text()


def test_a_stream_whose_tool_calls_are_answered_before_its_end(server, path):
    server.script(call("weather", city="Oslo"), "Warm.")

    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette, client(openai.OpenAI, server) as sdk:
            stream = sdk.chat.completions.create(model="m", messages=HELLO, stream=True)
            [asked] = next(stream).choices[0].delta.tool_calls
            said = {"role": "assistant", "tool_calls": [asked.model_dump()]}
            result = {"role": "tool", "tool_call_id": asked.id, "content": "24C"}
            sdk.chat.completions.create(model="m", messages=[*HELLO, said, result])
            stream.close()

        assert [run.turns for run in cassette.trace.runs] == [2]


@pytest.mark.parametrize("fault", ["cut", "overloaded"])
def test_a_stream_that_the_server_breaks_off_is_an_outage(api, server, path, fault):
    def broken(request):
        whole = api.says("It is warm.")
        raw = whole(request) if callable(whole) else streamed(whole)
        error = {"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}
        ending = [f"event: error\ndata: {json.dumps(error)}\n\n"] if fault == "overloaded" else []
        return Raw(raw.body[:2] + ending, content_type=raw.content_type)

    server.script(broken)

    with (
        pytest.raises(ErrorCassette, match="was not saved"),
        use_cassette(path, record="missing"),
        suppress(openai.OpenAIError, anthropic.AnthropicError, RuntimeError, AssertionError),
    ):
        api.run("Weather?", how="stream")


def test_a_failure_inside_a_stream_is_stored(server, record, replay):
    server.script(sse(chunk(content="So"), {"error": {"code": 400, "message": "odd input"}}, done=False))

    def ask():
        with client(openai.OpenAI, server) as sdk, pytest.raises(openai.APIError, match="odd input"):
            list(sdk.chat.completions.create(model="m", messages=HELLO, stream=True))

    record(ask)
    replay(ask)


def test_several_choices_and_unknown_fields_survive_assembly(server, record, replay):
    pieces = [chunk(0, content="A"), chunk(1, content="B", reasoning="hm"), chunk(0, "stop", content="a")]
    server.script(sse(*pieces, chunk(1, "stop", content="b", reasoning="m")))

    with client(openai.OpenAI, server) as sdk:
        record(lambda: list(sdk.chat.completions.create(model="m", messages=HELLO, n=2, stream=True)))
        whole = replay(lambda: sdk.chat.completions.create(model="m", messages=HELLO, n=2))

    assert [choice.message.content for choice in whole.choices] == ["Aa", "Bb"]
    assert whole.choices[1].message.reasoning == "hmm"


@pytest.mark.parametrize("client_name", ["requests", "urllib", "aiohttp"])
def test_any_client_can_make_the_call(server, record, replay, client_name):
    def ask():
        body = json.dumps({"model": "m", "messages": HELLO, "stream": True}).encode()
        return CLIENTS[client_name]("POST", f"{server.url}/chat/completions", body)[2]

    assert record(ask, model="a longer name") == replay(ask, model="a longer name")
    assert server.requests[0]["model"] == "a longer name"


@pytest.mark.parametrize(
    ("old", "new"), [("reply: Fine.", "finish: stop"), ("times: 2", "times: 2000000000")]
)
def test_a_damaged_wire_is_named(server, record, replay, path, old, new):
    server.script("Fine.")
    with client(openai.OpenAI, server) as sdk:

        def ask():
            list(sdk.chat.completions.create(model="m", messages=HELLO, stream=True))

        record(ask)
        path.write_text(path.read_text().replace(old, new))

        with pytest.raises(ErrorCassette, match="has a damaged `wire`"):
            replay(ask)


def test_any_chunks_replay_equal(tmp_path):
    server, path = Server(), tmp_path / "any.yaml"
    values = (
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.text()
    )
    names = st.text(max_size=4) | st.sampled_from(["null", "1", "a: b", "$said", "$piece", "$file", "~"])

    @settings(max_examples=30)
    @given(st.lists(st.text(), max_size=5), st.dictionaries(names, values, max_size=3))
    def check(pieces, extra):
        chunks = [*(chunk(content=piece) | {"extra": extra} for piece in pieces), chunk(finish="stop")]
        server.script(sse(*chunks))
        for mode in ("all", "none"):
            with use_cassette(path, record=mode):
                body = {"model": "m", "messages": HELLO, "stream": True}
                lines = requests.post(f"{server.url}/chat/completions", json=body).text.split("\n\n")
            assert [json.loads(line[6:]) for line in lines[:-2]] == chunks

    try:
        check()
    finally:
        server.stop()


@pytest.fixture
def counts(server):
    """For each chunk of a stream, its total of tokens."""

    def counts(asks):
        options = {"stream_options": {"include_usage": True}} if asks else {}
        with client(openai.OpenAI, server) as sdk:
            stream = sdk.chat.completions.create(model="m", messages=HELLO, stream=True, **options)
            return [each.usage and each.usage.total_tokens for each in stream]

    return counts


SAID = chunk(content="Hi", finish="stop")
USAGE = chunk() | {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}}


def test_usage_is_replayed_as_it_is_asked_for(server, counts, record, replay, miss, path):
    server.script(sse(SAID), sse(SAID, USAGE))
    record(lambda: counts(False))

    assert "include_usage" in miss(lambda: counts(True))
    assert record(lambda: counts(True)) == replay(lambda: counts(True)) == [None, 12]
    assert record(lambda: counts(False)) == replay(lambda: counts(False)) == [None]
    assert len(server.requests) == 2


def test_a_server_that_ignores_include_usage(server, counts, record, replay):
    server.script(sse(SAID))

    assert record(lambda: counts(True)) == replay(lambda: counts(True)) == replay(lambda: counts(False))


def stream_with(client_name, server):
    body = json.dumps({"model": "gpt-4o-mini", "messages": HELLO, "stream": True}).encode()
    return CLIENTS[client_name]("POST", f"{server.url}/chat/completions", body)[::2]


def priced_stream(request):
    """As OpenAI's, in pieces that end in mid-line."""
    chunks = [SAID, USAGE] if request.get("stream_options") == {"include_usage": True} else [SAID]
    text = "".join(sse(*(each | {"model": "gpt-4o-mini"} for each in chunks)).body).rstrip()
    return Raw([text[at : at + 50] for at in range(0, len(text), 50)], content_type="text/event-stream")


@pytest.mark.parametrize("client_name", CLIENTS)
def test_a_stream_that_asks_for_no_counts_has_a_cost_and_sees_none(server, path, replay, client_name):
    server.answer = priced_stream
    unrecorded = stream_with(client_name, server)

    with use_cassette(path, record="missing") as cassette:
        assert stream_with(client_name, server) == unrecorded

    assert cassette.trace.usage.cost == pytest.approx(10 * 0.15e-6 + 2 * 0.6e-6)
    assert replay(lambda: stream_with(client_name, server))[1].rstrip() == unrecorded[1]


@pytest.mark.parametrize("client_name", CLIENTS)
def test_a_server_that_objects_to_being_asked_for_counts_is_asked_once(server, record, client_name):
    objection, rejection = fail(422, "Extra input: stream_options"), fail(400, "The prompt is too long.")
    server.script(rejection, objection)
    server.answer = priced_stream

    statuses = record(lambda: [stream_with(client_name, server) for _ in range(3)])

    assert [status for status, _ in statuses] == [400, 200, 200]
    assert b"too long" in statuses[0][1]
    assert ["stream_options" in request for request in server.requests] == [True, True, False, False]


def test_a_whole_reply_has_what_only_the_chunks_carried(server, record, replay):
    note, signed = (
        {"type": "url_citation", "url_citation": {"url": "u"}},
        {"google": {"thought_signature": "s"}},
    )
    asked = {"index": 0, "id": "1", "function": {"name": "f", "arguments": "{}"}, "extra_content": signed}
    words = [chunk(content=word, logprobs={"content": [{"token": word}]}) for word in "ab"]
    server.script(sse(*words, chunk(annotations=[note]), chunk(tool_calls=[asked]), chunk(finish="stop")))

    def ask(**options):
        return requests.post(
            f"{server.url}/chat/completions", json={"model": "m", "messages": HELLO} | options
        )

    record(lambda: ask(stream=True))
    [choice] = replay(ask).json()["choices"]

    assert choice["logprobs"] == {"content": [{"token": "a"}, {"token": "b"}]}
    assert choice["message"]["annotations"] == [note]
    assert choice["message"]["tool_calls"][0]["extra_content"] == signed


def test_a_stream_made_from_a_whole_reply_says_why_it_stopped(server, record, replay):
    details = {"type": "refusal", "category": "cyber", "explanation": "No."}
    usage = {"input_tokens": 1, "output_tokens": 1}
    server.script(Raw({"content": [], "stop_reason": "refusal", "stop_details": details, "usage": usage}))
    request = {"model": "m", "messages": HELLO, "max_tokens": 9}

    with client(anthropic.Anthropic, server) as sdk:

        def from_stream():
            with sdk.messages.stream(**request) as stream:
                return stream.get_final_message().stop_details.to_dict()

        record(lambda: sdk.messages.create(**request))
        assert replay(from_stream) == details
