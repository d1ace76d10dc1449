"""A kill or a full disk, at any moment of a recording, loses no reply and damages no file."""

import asyncio
import builtins
import errno
import io
import json
import os
import random
import tempfile
import threading

import pytest

from agentroute import Agent, tool
from agentroute_harness import ErrorCassette, use_cassette
from agentroute_harness.calls import current
from tests.support.server import call, say

TURNS = 4
PROMPT = "Be kind to each customer. " * 100


@pytest.fixture
def work(server, monkeypatch):
    """A run of several turns, whose prompt is a shared part."""
    # Under pytest, a write that fails would stop the whole session from paying.
    monkeypatch.setattr(current, "runner", current.Runner())

    def answer(request):
        done = sum(message["role"] == "tool" for message in request["messages"])
        return call("page", number=done) if done < TURNS - 1 else "finished"

    server.answer = answer
    page = tool(lambda number: "lorem ipsum " * 50, name="page")
    return lambda prompt: Agent("a", model="m", instructions=PROMPT + prompt, tools=[page]).run("go").output


KILLED_AT_EACH_STEP = """
import itertools, json, os, shutil, signal, sys
from agentroute import Agent, tool
from agentroute_harness import use_cassette

def work(prompt, record, path="cassettes/a.yaml", seen=lambda: None):
    def page(number):
        seen()
        return "lorem ipsum " * 50

    with use_cassette(path, record=record) as cassette:
        instructions = "Be kind to each customer. " * 100 + prompt
        Agent("a", model="m", instructions=instructions, tools=[tool(page)]).run("go")
        seen()
    return cassette

def in_a_child(function):
    if (child := os.fork()) == 0:
        function()
        sys.stdout.flush()
        os._exit(0)
    return os.waitpid(child, 0)[1]

def record_until_killed(step):
    steps = itertools.count()

    def count(event, arguments):
        if event in ("open", "os.rename", "os.remove") and "cassettes" in str(arguments[0]):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    work("new", "missing", seen=lambda: os.write(replies, b"."))

def carry_on(step):
    is_old = open("cassettes/a.yaml").read() == open("before/a.yaml").read()
    work("old" if is_old else "new", "none")
    paid = work("new", "missing").spent.model_calls
    work("new", "none")
    print(json.dumps([os.path.getsize("replies"), paid]))

work("old", "missing", "before/a.yaml")
for step in itertools.count():
    shutil.rmtree("cassettes", ignore_errors=True)
    shutil.copytree("before", "cassettes")
    replies = os.open("replies", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    status = in_a_child(lambda: record_until_killed(step))
    assert status in (0, signal.SIGKILL)
    carry_on(step)
    sys.stdout.flush()
    if status == 0:
        break
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks, to kill many processes quickly.")
def test_a_kill_before_any_file_operation_loses_no_reply_that_the_agent_had(project, work):
    project.write("killed.py", KILLED_AT_EACH_STEP)

    outcomes = list(map(json.loads, project.python("killed.py").expect(0).stdout.splitlines()))

    assert {had for had, _ in outcomes} == set(range(TURNS + 1))
    assert all(had + paid_afterwards == TURNS for had, paid_afterwards in outcomes), outcomes


class SmallDisk(io.FileIO):
    """A file on a disk of `capacity` bytes. As on a real one, the write that fills it is cut short."""

    folder = capacity = None

    def write(self, data):
        used = sum(file.stat().st_size for file in self.folder.rglob("*") if file.is_file())
        room = max(0, self.capacity - used) + os.fstat(self.fileno()).st_size - self.tell()
        if not room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return super().write(bytes(data)[:room])


def fill_disk(monkeypatch, folder, room):
    """From now on, the files in `folder` can grow by only `room` bytes in all."""
    used = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    disk = type("Disk", (SmallDisk,), {"folder": folder, "capacity": used + room})
    real_open = io.open

    def limited_open(file, mode="r", buffering=-1, *, opener=None, **text):
        if mode in ("r", "rb") or not str(file).startswith(str(folder)):
            return real_open(file, mode, buffering, opener=opener, **text)
        raw = disk(file, mode.replace("b", ""), opener=opener)
        if "b" in mode:
            return io.BufferedWriter(raw) if buffering else raw
        return io.TextIOWrapper(io.BufferedWriter(raw), **text)

    monkeypatch.setattr(builtins, "open", limited_open)


@pytest.mark.parametrize("seed", range(12))
def test_a_disk_that_fills_at_any_moment_loses_no_reply(server, work, path, monkeypatch, seed):
    chance = random.Random(seed)
    with use_cassette(path, record="missing"):
        work("old")
    before, answer = path.read_bytes(), server.answer
    fills_at, room = TURNS + 1 + seed % TURNS, chance.randrange(1200)

    with monkeypatch.context() as patch:

        def answer_as_the_disk_fills(request):
            if len(server.requests) == fills_at:
                fill_disk(patch, path.parent, room)
            return answer(request)

        server.answer = answer_as_the_disk_fills
        with pytest.raises(ErrorCassette, match="No space left"), use_cassette(path, record="missing"):
            work("new")

    assert path.read_bytes() == before
    assert len(server.requests) <= fills_at + 1
    server.answer = answer
    for mode in ("missing", "none"):
        with use_cassette(path, record=mode):
            assert work("new") == "finished"
    assert len(server.requests) == 2 * TURNS


def test_nothing_is_paid_for_on_a_disk_that_is_already_full(server, work, path, monkeypatch):
    path.parent.mkdir()
    fill_disk(monkeypatch, path.parent, 0)

    with pytest.raises(ErrorCassette, match="No space left"), use_cassette(path, record="missing"):
        work("new")
    assert not server.requests


def recorded_as_the_disk_fills(server, path, monkeypatch, prompt, reply):
    """The error of a recording whose disk fills while the model answers."""
    with monkeypatch.context() as patch:
        server.script(lambda request: fill_disk(patch, path.parent, 0) or say(reply))
        with pytest.raises(ErrorCassette, match="No space left") as raised, use_cassette(path, record="all"):
            Agent("a", model="m").run(prompt)
    return str(raised.value)


@pytest.mark.parametrize(
    ("prompt_words", "reply_words", "has_other_disk"),
    [(1, 150_000, False), (400_000, 150_000, False), (1, 400_000, True)],
    ids=["the longest text", "and a long prompt", "past the reserve"],
)
def test_a_large_turn_is_kept_as_the_disk_fills(
    server, work, tmp_path, monkeypatch, prompt_words, reply_words, has_other_disk
):
    path, other_disk = tmp_path / "full" / "a.yaml", tmp_path / "other"
    other_disk.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(other_disk))
    prompt, reply = "this " * prompt_words, "that " * reply_words

    assert "lost" not in recorded_as_the_disk_fills(server, path, monkeypatch, prompt, reply)

    assert any(other_disk.iterdir()) == has_other_disk
    with use_cassette(path, record="all"):
        assert Agent("a", model="m").run(prompt).output == reply
    assert len(server.requests) == 1
    assert not any(other_disk.iterdir()) and not any(path.parent.rglob("*.reserve"))


def test_a_prompt_that_the_disk_has_no_room_for_is_not_paid_for(server, work, path, monkeypatch):
    with pytest.raises(ErrorCassette, match="No space left"), use_cassette(path, record="missing"):
        fill_disk(monkeypatch, path.parent, 100_000)
        Agent("a", model="m").run("this " * 100_000)
    assert not server.requests


def test_replies_in_flight_are_all_kept_and_the_error_says_if_one_is_not(server, work, tmp_path, monkeypatch):
    path, other_disk = tmp_path / "full" / "a.yaml", tmp_path / "other"
    other_disk.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(other_disk))
    all_asked = threading.Barrier(3, action=lambda: fill_disk(patch, path.parent, 0))
    server.answer = lambda request: str(all_asked.wait(30)) + "that " * 150_000

    async def ask_all():
        await asyncio.gather(*map(Agent("a", model="m").arun, "abc"))

    with (
        monkeypatch.context() as patch,
        pytest.raises(ErrorCassette, match=r"No space left on device\.$"),
        use_cassette(path, record="missing"),
    ):
        asyncio.run(ask_all())
    assert len(list(other_disk.iterdir())) == 1
    with use_cassette(path, record="missing") as cassette:
        asyncio.run(ask_all())
    assert (cassette.replayed, len(server.requests)) == (3, 3)

    monkeypatch.setattr(tempfile, "mkstemp", lambda **where: os.open(tmp_path / "missing", os.O_RDONLY))
    assert "which is lost" in recorded_as_the_disk_fills(server, path, monkeypatch, "Hi", "that " * 400_000)
