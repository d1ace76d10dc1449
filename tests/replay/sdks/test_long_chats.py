"""A chat sends all of itself each time, so a request must be freed as its call ends, with no collector."""

import base64
import gc
import json
import random
import tracemalloc

import pytest

from agentroute_harness import use_cassette
from tests.replay.http.clients import CLIENTS

SIZE, COUNT = 30_000, 30


@pytest.mark.parametrize("client", CLIENTS)
def test_a_chat_does_not_hold_every_request_that_it_has_made(server, path, client):
    def answer(request):
        server.requests.clear()
        return "Seen."

    def held_by_chat(mode, count):
        messages = []
        with use_cassette(path, record=mode):
            for number in range(count):
                data = base64.b64encode(random.Random(number).randbytes(SIZE * 3 // 4)).decode()
                image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
                messages.append({"role": "user", "content": [image]})
                body = json.dumps({"model": "m", "messages": messages, "stream": number % 2 == 1}).encode()
                CLIENTS[client]("POST", f"{server.url}/chat/completions", body)
                messages.append({"role": "assistant", "content": "Seen."})
            return tracemalloc.get_traced_memory()[0]

    server.answer = answer
    held_by_chat("all", 1)  # So that imports are not counted.
    for mode in ("all", "none"):
        gc.disable()
        tracemalloc.start()
        try:
            assert held_by_chat(mode, COUNT) < 7 * SIZE * COUNT, mode
        finally:
            tracemalloc.stop()
            gc.enable()
