"""Agents in the endpoints of a web app, whose test client may serve each request on a new thread."""

import asyncio
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import count

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from agentroute import Agent, Memory
from agentroute_harness import use_cassette

REPLIES = ["reply 1", "reply 2", "reply 3"]


@pytest.fixture
def agent(server):
    numbers = count(1)
    server.answer = lambda request: f"reply {next(numbers)}"
    return Agent("chat", model="m", memory=Memory())


@pytest.fixture
def app(agent):
    app = FastAPI()

    @app.get("/sync")
    def blocking(text: str, session: str):
        return agent.run(text, session_id=session).output

    @app.get("/async")
    async def awaiting(text: str, session: str):
        return (await agent.arun(text, session_id=session)).output

    @app.get("/thread")
    async def on_a_thread(text: str, session: str):
        return (await asyncio.to_thread(agent.run, text, session_id=session)).output

    return app


def ask(client, path, text, session):
    return client.get(path, params={"text": text, "session": session}).json()


@pytest.mark.parametrize("is_entered", [False, True])
@pytest.mark.parametrize("paths", [["/async"] * 3, ["/thread"] * 3, ["/sync", "/async", "/sync"]])
def test_requests_keep_their_order_though_each_has_a_new_session(app, path, paths, is_entered):
    def chat(sessions, **options):
        with (
            use_cassette(path, **options) as cassette,
            TestClient(app) if is_entered else nullcontext(TestClient(app)) as client,
        ):
            replies = [
                ask(client, each, "Hi", session) for each, session in zip(paths, sessions, strict=True)
            ]
        assert not cassette.session.timeline.has_stalled
        return replies, [run.steps[-1].text for run in cassette.trace.runs]

    assert chat("zyx", record="missing") == chat("cba") == (REPLIES, REPLIES)


def test_requests_from_threads_that_race_are_listed_by_content(app, path):
    with use_cassette(path, record="missing") as cassette:
        for text in "ba":
            with ThreadPoolExecutor() as pool:
                pool.submit(ask, TestClient(app), "/async", text, "s" + text).result()

    assert [run.prompt for run in cassette.trace.runs] == ["a", "b"]


def test_runs_on_any_threads_are_taken_as_they_began_if_their_sessions_are_new(agent, record, replay):
    def chat(sessions):
        replies = []
        for session in sessions:
            # As a library's thread, it has no place among the project's own.
            thread = threading.Thread(
                target=replies.extend, args=[(agent.run("Hi", session_id=each).output for each in session)]
            )
            thread.start()
            thread.join()
        return replies

    assert record(lambda: chat("zyx")) == replay(lambda: chat("cba")) == REPLIES


def test_a_cassette_is_freed_though_its_runs_were_on_threads_of_its_own(app, path):
    with use_cassette(path, record="missing"):
        ask(TestClient(app), "/async", "Hi", "a")
    with use_cassette(path) as cassette:
        ask(TestClient(app), "/async", "Hi", "b")
    kept = weakref.ref(cassette)
    del cassette
    gc.collect()

    assert kept() is None
