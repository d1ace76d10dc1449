"""One suite for `Memory` and `MemorySQLite`, and then what only a file can do."""

import asyncio
import copy
import os
import pickle
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from agentroute import Agent, ErrorModel, Memory, MemorySQLite
from tests.support.server import call, fail, say


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chat.db"


@pytest.fixture(params=["in RAM", "in a file"])
def memory(request, tmp_path):
    return Memory() if request.param == "in RAM" else MemorySQLite(tmp_path / "new" / "chat.db")


def user(text):
    return {"role": "user", "content": text}


def stored(memory, session_id=None):
    return [message["content"] for message in asyncio.run(memory.get_messages(session_id))]


async def test_facts_are_ranked_replaced_and_forgotten(memory):
    for key, value in [("seat", "aisle"), ("meal", "vegan on flights"), ("seat", "window on long flights")]:
        await memory.remember(key, value)

    assert await memory.recall("Which seat for a long flight?") == [
        "window on long flights",
        "vegan on flights",
    ]
    assert await memory.recall("meal flight", limit=1) == ["vegan on flights"]
    assert await memory.recall("aisle") == await memory.recall("seat", limit=-1) == []
    await memory.forget("seat")
    await memory.forget("never stored")
    assert await memory.recall("flights") == await memory.recall("") == ["vegan on flights"]
    with pytest.raises(TypeError, match="are text"):
        await memory.remember("age", 7)


@pytest.mark.parametrize("query", ['"tea', "tea AND", "NOT tea*", "x:tea", "NEAR(tea", "tea'; --", "tea\0"])
async def test_a_query_is_words_and_never_syntax(memory, query):
    await memory.remember("favourite_drink", "green tea")

    assert await memory.recall(query) == await memory.recall("drink") == ["green tea"]


async def test_recall_in_other_languages(memory):
    facts = {
        "CAFE": "Un café à Zürich",
        "strasse": "Die Straße ist lang",
        "москве".upper(): "Живёт в Москве",
        "我的猫叫什么": "他养了一只猫",
        "ラーメン": "東京でラーメンを食べた",
        "서울": "서울에서 살아요",
        "กาแฟ": "ชอบดื่มกาแฟมาก",
        "किताब": "यह किताब है",
        "कुत्ता": "मेरा कुत्ता",
        "القهوة": "أحب القهوة",
        "python": "用Python写代码",
    }
    for number, fact in enumerate(facts.values()):
        await memory.remember(str(number), fact)

    assert {query: await memory.recall(query) for query in facts} == {q: [fact] for q, fact in facts.items()}


async def test_sessions_are_kept_apart(memory):
    sessions = [None, "", "None", "null", "a", "A"]
    for session in sessions:
        await memory.add_messages([user(f"{session!r} \0\ud800")], session)
    await memory.clear_messages("a")

    for session in sessions:
        assert await memory.get_messages(session) == [user(f"{session!r} \0\ud800")] * (session != "a")


@pytest.mark.parametrize("bad", [user(object()), "text"])
async def test_a_batch_that_fails_half_way_stores_nothing(memory, bad):
    with pytest.raises(TypeError):
        await memory.add_messages([user("first"), bad])
    await memory.add_messages([user("later")])

    assert await memory.get_messages() == [user("later")]


def test_twenty_runs_in_a_row(memory, server):
    agent = Agent("a", model="m", memory=memory)
    for n in range(20):
        agent.run(str(n), session_id="s")

    assert stored(memory, "s") == [text for n in range(20) for text in (str(n), f"echo: {n}")]
    assert len(server.requests[-1]["messages"]) == 39


def test_a_failed_run_stores_nothing(memory, server):
    server.script(call("missing"), fail(400))

    with pytest.raises(ErrorModel):
        Agent("a", model="m", memory=memory).run("hi")

    assert stored(memory) == []


def write_from_threads(memories):
    start = threading.Barrier(len(memories))

    def write(n):
        start.wait()
        for _ in range(3):
            asyncio.run(memories[n].add_messages([user(n), user(n)]))

    with ThreadPoolExecutor(len(memories)) as pool:
        list(pool.map(write, range(len(memories))))
    rows = stored(memories[0])
    assert rows[::2] == rows[1::2]
    return sorted(rows)


def test_threads_and_loops_share_one_memory(memory):
    assert write_from_threads([memory] * 8) == sorted([*range(8)] * 6)


async def test_a_copy_is_independent(memory):
    await memory.remember("drink", "tea")
    twin = copy.deepcopy(memory)
    await twin.remember("drink", "coffee")

    assert (await memory.recall("drink"), await twin.recall("drink")) == (["tea"], ["coffee"])


def test_a_sub_agent_keeps_its_own_conversation_in_a_shared_memory(memory, server):
    expert = Agent("expert", model="m", memory=memory)
    server.script(call("expert", prompt="inner"), "answer", "done")

    Agent("desk", model="m", memory=memory, tools=[expert.as_tool()]).run("outer", session_id="s")

    assert stored(memory, "s") == ["outer", None, "answer", "done"]
    assert stored(memory, "s/expert") == ["inner", "answer"]


def test_eight_objects_first_write_one_new_file_at_once(path):
    assert write_from_threads([MemorySQLite(path) for _ in range(8)]) == sorted([*range(8)] * 6)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_processes_lose_nothing_even_when_their_parent_exits_first(project, path):
    script = """
        import asyncio, os, sys
        from agentroute import MemorySQLite

        memory = MemorySQLite("chat.db")
        def write(text):
            asyncio.run(memory.add_messages([{"role": "user", "content": text}]))

        write("parent")
        (parent_gone, parent_alive), (wrote, has_written) = os.pipe(), os.pipe()
        for child in "abc":
            if not os.fork():
                os.close(parent_alive)
                write(child)
                os.write(has_written, b"x")
                os.read(parent_gone, 1)
                for _ in range(5):
                    write(child)
                os._exit(0)
        for child in "abc":
            os.read(wrote, 1)
    """

    project.python(project.write("forks.py", script)).expect(0)

    assert sorted(stored(MemorySQLite(path))) == sorted(["parent", *"abc" * 6])


def test_reasoning_details_survive_reloading(path, server):
    details = [{"type": "reasoning.text", "text": "hm", "signature": "c2ln", "index": 0}]
    server.script(say(None, ("missing", {}), reasoning_details=details))
    memory = MemorySQLite(path)

    for each in (memory, pickle.loads(pickle.dumps(memory))):
        Agent("a", model="m", memory=each).run("hi")

    assert server.requests[-1]["messages"][1]["reasoning_details"] == details


def test_an_applications_own_database_is_left_as_it_was(path):
    tables = ("messages", "facts", "summaries")
    with closing(sqlite3.connect(path)) as db:
        db.executescript("".join(f"CREATE TABLE {name} AS SELECT 'mine' AS x;" for name in tables))
        db.execute("PRAGMA user_version = 9")

    assert write_from_threads([MemorySQLite(path), MemorySQLite(path)]) == [0] * 6 + [1] * 6
    asyncio.run(MemorySQLite(path).clear_messages())

    with closing(sqlite3.connect(path)) as db:
        queries = [f"SELECT * FROM {name}" for name in tables] + [
            "PRAGMA user_version",
            "PRAGMA journal_mode",
        ]
        assert [db.execute(query).fetchone()[0] for query in queries] == ["mine"] * 3 + [9, "delete"]


def test_a_newer_schema_or_another_kind_of_file_is_refused(path, tmp_path):
    stored(MemorySQLite(path))
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE agentroute_schema SET version = 99")
    (tmp_path / "notes.txt").write_text("not a database " * 20)

    with pytest.raises(sqlite3.DatabaseError, match=r"chat\.db .* version 99.* Upgrade"):
        stored(MemorySQLite(path))
    with pytest.raises(sqlite3.DatabaseError, match=r"notes\.txt cannot be used"):
        stored(MemorySQLite(tmp_path / "notes.txt"))
