"""How another SDK's runs read in a trace, and which cassette a framework's own threads use."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from agentroute_harness import Script, named, use_cassette
from tests.support.server import Raw, call


@pytest.fixture
def chat(server):
    def chat(messages, instructions="Be brief.", tools=(), headers=None):
        body = {
            "model": "m",
            "messages": [{"role": "system", "content": instructions}, *messages],
            "tools": [{"type": "function", "function": {"name": name}} for name in tools],
        }
        with urllib3.PoolManager() as pool:
            response = pool.request("POST", f"{server.url}/chat/completions", json=body, headers=headers)
        messages.append(reply := response.json()["choices"][0]["message"])
        messages += [
            {"role": "tool", "tool_call_id": each["id"], "content": "done"}
            for each in reply.get("tool_calls", [])
        ]
        return reply["content"]

    return chat


def user(text):
    return [{"role": "user", "content": text}]


def test_a_handoff_starts_a_new_run_and_a_changing_prompt_does_not(chat, server, path):
    server.script(call("transfer_to_billing"), call("refund"), "Refunded.")
    for record in ("missing", "none"):
        with use_cassette(path, record=record) as cassette, named("triage"):
            messages = user("Refund me.")
            chat(messages, "You sort requests.", ["transfer_to_billing"])
            chat(messages, "You do billing. Step 1.", ["refund"])
            chat(messages, "You do billing. Step 2.", ["refund"])
        runs = cassette.trace.runs
        assert [(run.agent, run.turns, run.output) for run in runs] == [
            ("triage", 1, None),
            ("billing", 2, "Refunded."),
        ]
        assert [each.name for each in cassette.trace.tool_calls] == ["transfer_to_billing", "refund"]


def test_names_reach_scripts_and_play_no_part_in_matching(chat, path):
    with Script(agents={"writer": "A draft.", "critic": "Too short."}):
        assert chat(user("Judge it."), headers={"X-Agentroute-Name": "critic"}) == "Too short."
        with named("writer"):
            assert chat(user("Write.")) == "A draft."

    with use_cassette(path, record="missing"):
        chat(user("Write."))
    with use_cassette(path) as cassette, named("writer"):
        chat(user("Write."))
    assert cassette.trace.runs[0].agent == "writer"


def on_a_new_thread(function, pool):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def in_a_shared_pool(function, pool):
    pool.submit(function).result()


@pytest.mark.parametrize("elsewhere", [on_a_new_thread, in_a_shared_pool])
async def test_a_thread_belongs_to_the_cassette_that_started_it(elsewhere, server, address, tmp_path):
    server.answer = Raw({})
    both_open = asyncio.Barrier(2)

    async def case(name, pool):
        def get():
            with urllib3.PoolManager() as http:
                http.request("GET", f"{server.url}/{name}")

        with use_cassette(tmp_path / f"{name}.yaml", record="missing", record_hosts=[address]):
            await both_open.wait()
            await asyncio.to_thread(elsewhere, get, pool)
            await both_open.wait()

    with ThreadPoolExecutor(1) as pool:
        await asyncio.gather(case("ant", pool), case("bee", pool))
    for name, other in (("ant", "bee"), ("bee", "ant")):
        text = (tmp_path / f"{name}.yaml").read_text()
        assert f"/v1/{name}" in text
        assert f"/v1/{other}" not in text
