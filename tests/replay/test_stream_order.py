"""The pieces of a stream keep their place among whatever else went on while it arrived."""

import asyncio
import itertools
import re
import threading
from contextlib import aclosing

import aiohttp
import openai
import pytest

from agentroute import Agent, EventText
from agentroute_harness import use_cassette
from agentroute_harness.providers.aws_events import AwsEventStream
from agentroute_harness.providers.framing import JsonArray, JsonLines, ServerSentEvents
from tests.replay.sdks.apis import client
from tests.support.server import last_text, say, streamed

agent = Agent("a", model="m")


class Turns:
    """Has the server send each piece of text only once the code has had the one before it in `order`."""

    def __init__(self, server, order):
        self.order, self.got = order, []
        self._has_got = {piece: threading.Event() for piece in order}
        server.answer = self._answer

    def note(self, piece):
        self.got.append(piece)
        self._has_got[piece].set()

    def result_of(self, main):
        self.got = []
        asyncio.run(main())
        return self.got

    def _wait_for(self, piece):
        if position := self.order.index(piece):
            assert self._has_got[self.order[position - 1]].wait(20)

    def _answer(self, request):
        pieces = sorted(piece for piece in self.order if piece.startswith(last_text(request)))
        if not request.get("stream"):
            self._wait_for(pieces[0])
            return "".join(pieces)
        response = streamed(say("".join(pieces)))
        response.body = self._in_turn(pieces, response.body)
        return response

    def _in_turn(self, pieces, events):
        for piece, event in itertools.zip_longest(pieces, events):
            if piece:
                self._wait_for(piece)
            yield ": keep-alive\n\n"
            yield event


@pytest.fixture(params=["agent", "sdk", "aiohttp"])
def texts(request, server):
    """An async generator function that streams the reply to a prompt."""

    async def by_agent(prompt):
        async with aclosing(agent.stream(prompt)) as events:
            async for event in events:
                if isinstance(event, EventText):
                    yield event.text

    async def by_sdk(prompt):
        messages = [{"role": "user", "content": prompt}]
        async with (
            client(openai.AsyncOpenAI, server) as sdk,
            await sdk.chat.completions.create(model="m", messages=messages, stream=True) as chunks,
        ):
            async for chunk in chunks:
                if chunk.choices and chunk.choices[0].delta.content:
                    yield chunk.choices[0].delta.content

    async def by_aiohttp(prompt):
        body = {"model": "m", "messages": [{"role": "user", "content": prompt}], "stream": True}
        async with (
            aiohttp.ClientSession() as session,
            session.post(f"{server.url}/chat/completions", json=body) as response,
        ):
            async for line in response.content:
                if piece := re.search(rb'"content": "(\w+)"', line):
                    yield piece[1].decode()

    return {"agent": by_agent, "sdk": by_sdk, "aiohttp": by_aiohttp}[request.param]


MERGED = ["bbb1", "aaa1", "aaa2", "bbb2", "aaa3", "bbb3", "bbb4"]


def merging(texts, turns):
    async def read(prompt):
        async for text in texts(prompt):
            turns.note(text)

    async def main():
        await asyncio.gather(read("aaa"), read("bbb"))

    return lambda: turns.result_of(main)


def test_two_streams_merge_as_they_did(texts, server, record, replay):
    merged = merging(texts, Turns(server, MERGED))

    assert record(merged) == replay(merged) == MERGED


def test_the_order_is_kept_when_a_later_call_is_recorded_beside_it(texts, server, record, replay):
    merged = merging(texts, Turns(server, [*MERGED, "ccc1"]))
    record(merged)

    record(lambda: (merged(), agent.run("ccc")))

    assert replay(lambda: (merged(), agent.run("ccc").output)) == (MERGED, "ccc1")


def test_a_guardrail_stops_a_stream_at_the_same_piece(texts, server, record, replay):
    turns = Turns(server, ["aaa1", "aaa2", "ggg1", "aaa3", "aaa4"])

    async def guard():
        turns.note((await agent.arun("ggg")).output)

    async def main():
        guarding = asyncio.create_task(guard())
        async with aclosing(texts("aaa")) as pieces:
            async for text in pieces:
                if guarding.done():
                    break
                turns.note(text)
        await guarding

    for run in (record, replay):
        assert run(lambda: turns.result_of(main)) == ["aaa1", "aaa2", "ggg1"]
    turns.note("aaa3")  # The server's thread may end.


def test_a_stream_that_is_left_with_pieces_unread_holds_nothing_up(texts, server, record, path):
    turns = Turns(server, ["aaa1", "ggg1", "aaa2", "hhh1"])

    async def main():
        async with aclosing(texts("aaa")) as pieces:
            turns.note(await anext(pieces))
            turns.note((await agent.arun("ggg")).output)
            await asyncio.sleep(0.1)  # The next piece comes meanwhile.
        turns.note("aaa2")
        await agent.arun("hhh")

    record(lambda: turns.result_of(main))
    with use_cassette(path) as cassette:
        turns.result_of(main)

    assert not cassette.session.timeline.has_stalled


def zipping(texts):
    return list(zip(texts("aaa"), texts("bbb"), strict=True))


def asking_for_each_piece(texts):
    return [agent.run(piece).output for piece in texts("aaa")]


@pytest.mark.parametrize("read", [zipping, asking_for_each_piece])
def test_a_reader_may_stop_amid_pieces_that_came_together(read, server, record, path):
    def answer(request):
        if not request.get("stream"):
            return last_text(request)
        response = streamed(say(last_text(request) * 8))
        events = response.body
        response.body = iter(["".join(events[:4]), "".join(events[4:])])
        return response

    def texts(prompt):
        messages = [{"role": "user", "content": prompt}]
        for chunk in sdk.chat.completions.create(model="m", messages=messages, stream=True):
            if chunk.choices and chunk.choices[0].delta.content:
                yield chunk.choices[0].delta.content

    server.answer = answer
    with client(openai.OpenAI, server) as sdk:
        recorded = record(lambda: read(texts))
        with use_cassette(path) as cassette:
            assert read(texts) == recorded

    assert not cassette.session.timeline.has_stalled


def test_a_timeout_that_cancels_nothing_strikes_between_the_same_pieces(texts, server, record, replay):
    turns = Turns(server, ["aaa1", "ping", "aaa2"])

    async def main():
        async with aclosing(texts("aaa")) as pieces:
            turns.note(await anext(pieces))
            rest = asyncio.ensure_future(anext(pieces))
            done, _ = await asyncio.wait([rest], timeout=0.1)
            if not done:
                turns.note("ping")
            turns.note(await rest)
            assert [text async for text in pieces] == []

    for run in (record, replay):
        assert run(lambda: turns.result_of(main)) == turns.order


def test_calls_that_no_longer_stream_get_their_replies(server, record, replay, path):
    async def streaming(prompt):
        async for event in agent.stream(prompt):
            if isinstance(event, EventText):
                yield event.text

    async def plain():
        return [result.output for result in await asyncio.gather(agent.arun("aaa"), agent.arun("bbb"))]

    record(merging(streaming, Turns(server, MERGED)))
    before = path.read_text()

    assert replay(lambda: asyncio.run(plain())) == ["aaa1aaa2aaa3", "bbb1bbb2bbb3bbb4"]
    record(lambda: asyncio.run(plain()))
    assert path.read_text() == before  # It would drop an order that had held the replay up.


@pytest.mark.parametrize("arrivals", ["[[1, 1], [1, 1]]", "[[9, 2], [1, 3]]", "[[-1, 999]]"])
def test_arrivals_that_an_edit_has_spoilt_lose_no_text(texts, server, record, replay, path, arrivals):
    merged = merging(texts, Turns(server, MERGED))
    record(merged)
    path.write_text(re.sub(r"arrivals: \[\[.*?\]\]", f"arrivals: {arrivals}", path.read_text()))

    assert sorted(replay(merged)) == sorted(MERGED)


def test_a_stream_by_itself_stores_no_order(texts, server, record, path):
    turns = Turns(server, ["aaa1", "aaa2"])

    async def main():
        async for text in texts("aaa"):
            turns.note(text)

    assert record(lambda: turns.result_of(main)) == turns.order
    assert "arrivals" not in path.read_text()


@pytest.mark.parametrize(
    "framing", [ServerSentEvents(are_named=True), JsonLines(), JsonArray(), AwsEventStream()]
)
def test_each_framing_knows_where_its_pieces_end(framing):
    events = [{"delta": {"text": text}} for text in ("one", "tvö\n", "three")]
    pieces = framing.join(events, is_whole=False)
    stream = b"".join(pieces)

    seen = [framing.split(stream[:end], is_whole=False) for end in framing.ends(stream)]

    assert seen[-3:] == [events[:1], events[:2], events]
    assert len(seen) == len(list(filter(None, pieces)))
