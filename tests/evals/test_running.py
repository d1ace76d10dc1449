"""Targets, repeats, models, the judge, and recording."""

import asyncio
import json
import os
import pty
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import count

import pytest

from agentroute import MemorySQLite
from tests.support.server import call, fail, last_text, say


def test_five_repeats_are_five_samples_with_the_same_rate_on_replay(evals, server):
    evals.suite(cases="echoes(1)")
    server.script("say 0 a", "b", "say 0 c", "d", "say 0 e")

    live = evals.run(0, "--record", "--repeats", "5").figures
    assert evals.run(0, "--repeats", "5").figures == live

    assert len({attempt["output"] for attempt in evals.cases["c0"]["attempts"]}) == 5
    assert (live["pass_rate"], live["flaky"], live["cost"]) == (0.6, ["c0"], 0.001)
    assert (live["pass_at_k"][1], live["pass_all_k"][1]) == pytest.approx((0.9, 0.3))


def test_more_repeats_than_were_recorded_are_stale(evals):
    evals.suite(cases="echoes(2)")
    evals.run(0, "--record", "--accept")

    evals.run(3, "--repeats", "5")

    assert (evals.report["forecast_calls"], evals.report["forecast_cost"]) == (8, 0.008)
    assert evals.report["record_command"] == "agentroute eval --repeats 5 --record"


def test_a_new_case_is_forecast_from_the_others_and_a_damaged_cassette_is_stale(evals, project):
    evals.suite()
    evals.run(0, "--record")
    evals.suite(cases="echoes(4)")
    project.write("cassettes/evals/echo/default/c0.yaml", "")

    assert evals.run(3).findings == {"stale": ["c0", "c3"]}
    assert (evals.report["forecast_calls"], evals.report["forecast_cost"]) == (2, 0.002)
    assert "it is empty" in evals.text


def test_a_target_that_raises_stays_in_the_denominator(evals):
    evals.suite(
        "def target(text):\n    return text if text == 'say 0' else 1 / 0",
        target="target",
        cases="echoes(10)",
    )

    assert evals.run(1).figures["pass_rate"] == 0.1
    assert evals.cases["c1"]["reason"] == "ZeroDivisionError: division by zero"


def test_an_agent_error_is_recorded_as_a_failure(evals, server):
    evals.suite(cases="echoes(1)")
    server.answer = say("half", finish="length")
    evals.run(1, "--record")

    assert "cut off by the token limit" in evals.run(1).cases["c0"]["reason"]


def test_a_miss_that_the_target_catches_is_still_stale(evals):
    target = """
        async def target(text):
            try:
                return await agent.arun(text)
            except Exception:
                return text
    """
    evals.suite(target, target="target")

    assert evals.run(3).findings == {"stale": ["c0", "c1", "c2"]}


def test_a_cost_limit_fails_on_replay_too(evals, server):
    evals.suite(cases="echoes(1)", checks="[checks.MaxCost(0.10)]")
    server.answer = say("dear", cost=0.25)
    evals.run(1, "--record")

    assert evals.run(1).cases["c0"]["reason"] == "MaxCost: expected at most $0.10, got $0.25"
    assert (evals.figures["cost"], evals.report["spent_cost"]) == (0.25, 0)


@pytest.mark.parametrize("memory", ["None", "Memory()", "MemorySQLite('memory.db')"])
def test_a_list_of_turns_is_one_conversation_and_nothing_is_shared(evals, server, memory):
    evals.suite(
        f"agent.memory = {memory}",
        cases="[Case('a', ['one', 'two']), Case('b', ['three', 'four']), Case('c', 'five')]",
        checks="[]",
        repeats=2,
    )

    evals.run(0, "--record")

    conversations = sorted(
        [message["content"] for message in request["messages"][1::2]] for request in server.requests
    )
    assert conversations[::2] == [["five"], ["one"], ["one", "two"], ["three"], ["three", "four"]]
    evals.run(0)


@pytest.mark.parametrize(
    "deps", [{"cases": "[Case('a', 'x', deps=[])]"}, {"cases": "[Case('a', 'x')]", "deps": "lambda case: []"}]
)
def test_each_attempt_gets_deps_of_its_own(evals, deps):
    target = "def target(text, deps):\n    deps.append(text)\n    return deps"
    evals.suite(target, target="target", checks="[checks.Equals(['x'])]", repeats=3, **deps)

    assert evals.run(0).cases["a"]["passes"] == 3


def test_a_workflow_is_measured_through_its_trace(evals):
    workflow = """
        def workflow(text):
            print("noise")
            return Agent("writer", model="m").run(str(agent.run(text)))
    """
    evals.suite(workflow, target="workflow")

    evals.run(0, "--record")

    assert [(row["agent"], row["turns"], row["share"]) for row in evals.figures["by_agent"]] == [
        ("helper", 3, 0.5),
        ("writer", 3, 0.5),
    ]


def test_models_run_side_by_side_on_recordings_of_their_own(evals, project, server):
    evals.suite(models="['big', resolve_model('small', price=(1, 0))]")
    server.answer = lambda request: (
        last_text(request) if request["model"] != "small" else say("say 0", cost=None)
    )

    evals.run(1, "--record")

    assert [(suite["model"], suite["figures"]["cost_per_pass"]) for suite in evals.report["suites"]] == [
        ("big", 0.001),
        ("small", 0.0003),
    ]
    evals.run(0, "--model", "big")
    evals.run(3, "--model", "vendor/other")
    assert len(project.cassettes()) == 6


def test_the_judge_is_recorded_apart_and_a_new_rubric_pays_for_it_alone(evals, project, server):
    def answer(request):
        if request["model"] != "wise":
            return last_text(request)
        passed = json.loads(last_text(request))["output"] != "say 1"
        return say(
            json.dumps({"reason": "It is one." if not passed else "Fine.", "passed": passed}), cost=0.01
        )

    server.answer = answer
    evals.suite(checks="[Judge('Is polite.', 'wise'), checks.MaxTurns(1)]", models="['swapped']")

    evals.run(1, "--record")
    assert evals.cases["c1"]["reason"] == "Judge: It is one."
    assert (evals.figures["turns"], evals.figures["cost"], evals.figures["judge_cost"]) == (3, 0.003, 0.03)
    assert evals.report["spent_cost"] == 0.033

    project.edit("evals/echo.py", "Is polite.", "Is kind.")
    assert evals.run(3).report["forecast_cost"] == 0.03
    evals.run(1, "--record")
    assert [request["model"] for request in server.requests[6:]] == ["wise"] * 3


def test_concurrency_is_bounded(evals, server):
    together = threading.Barrier(3, timeout=10)
    active, most = set(), []

    def answer(request):
        active.add(last_text(request))
        together.wait()
        most.append(len(active))
        together.wait()
        active.discard(last_text(request))
        return last_text(request)

    server.answer = answer
    evals.suite(cases="echoes(9)")

    evals.run(0, "--record", "--concurrency", "3")

    assert max(most) == 3


@pytest.mark.parametrize(("flags", "code"), [((), 1), (("--record",), 3)])
def test_a_case_has_a_time_limit(evals, flags, code):
    evals.suite("async def target(text):\n    await asyncio.sleep(60)", target="target", timeout=0.01)

    assert "time limit of 0.01 s" in evals.run(code, *flags).cases["c0"]["reason"]


LOOKING = "agent.tool(lambda: 'say 0 say 1 say 2', name='look')"


def two_turns(request):
    return call("look") if request["messages"][-1]["role"] == "user" else last_text(request)


@pytest.mark.parametrize("flag", ["--record", "--rerecord"])
@pytest.mark.parametrize("stop", ["cap", "outage"])
def test_the_same_command_carries_on_and_pays_for_nothing_twice(evals, server, flag, stop):
    evals.suite(LOOKING)
    calls, paid = count(), []

    def answer(request):
        if stop == "outage" and 3 <= next(calls) < 9:
            return fail(503)
        paid.append(request)
        return two_turns(request)

    server.answer = answer
    command = [flag, "--concurrency", "1", *(["--max-spend", "0.003"] if stop == "cap" else [])]

    assert evals.run(3, *command).findings == {"capped" if stop == "cap" else "outage": ["c1", "c2"]}
    evals.run(0, *command)
    assert len(paid) == 6

    evals.run(0, "--rerecord")
    assert len(paid) == 12


def test_a_cap_cannot_be_kept_on_unknown_cost(evals, server):
    evals.suite()
    server.answer = lambda request: say(last_text(request), cost=None)

    evals.run(3, "--record", "--max-spend", "1", "--concurrency", "1")

    assert len(server.requests) == 1
    assert "[tool.agentroute.prices]" in evals.cases["c1"]["reason"]


def test_a_missing_key_is_an_outage_that_says_what_to_do(evals, server):
    evals.suite()
    server.answer = fail(401, "No auth credentials found")

    assert "OPENROUTER_API_KEY" in evals.run(3, "--record").text


@pytest.mark.parametrize(
    "case",
    [
        "Case('a', 'use ' + os.environ['SHOP_TOKEN'], expected=os.environ['SHOP_TOKEN'])",
        "Case('a', 'password=4815162342x', expected='4815162342x')",
        "Case('sk-or-v1-4815162342abcdef4815162342', 'hi', expected='hi')",
    ],
)
def test_no_secret_reaches_a_cassette_report_or_baseline(evals, project, monkeypatch, case):
    monkeypatch.setenv("SHOP_TOKEN", "t0ps3cret-4815162342")
    evals.suite("import os", cases=f"[{case}]")

    evals.run(0, "--record", "--accept")
    evals.run(0)

    (project.root / "evals/echo.py").unlink()
    written = [f"{path} {path.read_text()}" for path in project.root.rglob("*") if path.is_file()]
    assert "4815162342" not in "".join([*written, evals.text])


def test_memory_behaves_as_in_production_and_the_original_is_left_alone(evals, server):
    setup = """
        memory = Memory()
        inner = Agent("inner", model="m", memory=memory)
        outer = Agent("outer", model="m", memory=memory, tools=[inner.as_tool()])

        async def target(text):
            await memory.remember(text, text)
            await outer.arun("earlier")
            await outer.arun("delegate")
            return await memory.recall("")
    """
    server.answer = lambda request: call("inner", prompt="hi") if last_text(request) == "delegate" else "ok"
    evals.suite(setup, target="target", checks="[lambda outcome: outcome.output == [outcome.case.input]]")

    evals.run(0, "--record")

    assert {len(request["messages"]) for request in server.requests if last_text(request) == "hi"} == {1}


@pytest.mark.parametrize("pool", ["older", "ThreadPoolExecutor()"])
def test_a_target_on_another_thread_has_its_own_memory_too(evals, server, project, pool):
    setup = f"""
        from concurrent.futures import ThreadPoolExecutor
        from agentroute import MemorySQLite

        older = ThreadPoolExecutor(1)
        older.submit(int)
        chatty = Agent("chatty", model="m", memory=MemorySQLite("real.db"))

        def target(text):
            return {pool}.submit(chatty.run, text).result().output
    """
    evals.suite(setup, target="target", checks="[lambda outcome: True]")

    evals.run(0, "--record")

    assert {len(request["messages"]) for request in server.requests} == {1}
    assert asyncio.run(MemorySQLite(project.root / "real.db").get_messages()) == []


def test_a_grader_in_a_pool_is_counted_apart(evals):
    setup = """
        from concurrent.futures import ThreadPoolExecutor

        def graded(outcome):
            return bool(ThreadPoolExecutor().submit(Agent("grader", model="wise").run, outcome.text).result())
    """
    evals.suite(setup, checks="[graded]")

    figures = evals.run(0, "--record").figures

    assert (figures["turns"], figures["judge_cost"]) == (3, 0.003)


def test_a_plain_check_may_run_a_grader_which_is_counted_apart(evals):
    evals.suite(checks="[lambda outcome: bool(Agent('grader', model='wise').run(outcome.text).output)]")

    figures = evals.run(0, "--record").figures

    assert (figures["turns"], figures["judge_cost"]) == (3, 0.003)


@pytest.mark.parametrize(
    "options",
    [
        {"setup": "import pytest", "target": "str", "checks": "[lambda outcome: pytest.fail('no')]"},
        {"setup": "async def target(text):\n    raise asyncio.CancelledError", "target": "target"},
    ],
)
def test_unusual_exceptions_fail_their_case_alone(evals, options):
    evals.suite(**options)

    assert evals.run(1).findings == {"failing": ["c0", "c1", "c2"]}


def test_a_refused_thread_leaves_no_verdict_even_if_the_target_catches_it(evals):
    target = """
        import contextlib, queue
        together, asked = threading.Barrier(3, timeout=10), queue.Queue()

        def serve():  # It starts before any case, so nothing says whose its calls are.
            for _ in range(3):
                text = asked.get()
                with contextlib.suppress(BaseException):
                    agent.run(text)
                asked.task_done()

        threading.Thread(target=serve, daemon=True).start()

        def target(text):
            together.wait()
            asked.put(text)
            asked.join()
            together.wait()
            return text
    """
    evals.suite(target, target="target")

    assert "--concurrency 1" in evals.run(3).cases["c0"]["reason"]


def test_a_misspelt_tool_does_not_turn_never_called_off(evals):
    evals.suite("agent.tool(lambda: 1, name='refund')", checks="[checks.NeverCalled('refnd', 'unrelated')]")

    assert "Did you mean 'refund'?" in evals.run(1, "--record").cases["c0"]["reason"]


def test_a_new_judge_is_named_and_forecast_as_one_call(evals):
    evals.suite()
    evals.run(0, "--record", "--accept")
    evals.suite(checks="[Judge('Is polite.', 'wise')]")

    assert "This run of judge is new" in evals.run(3).text
    assert evals.report["forecast_calls"] == 3


def test_concurrent_cases_do_not_overshoot_the_cap(evals, server):
    server.delay = lambda request: 0.01
    evals.suite(cases="echoes(30)")

    evals.run(3, "--record", "--max-spend", "0.0045", "--concurrency", "30")

    assert len(server.requests) == 5


def test_a_terminal_shows_progress_and_money_spent(evals, project):
    evals.suite()
    terminal, child_end = pty.openpty()
    command = [sys.executable, "-m", "agentroute_harness.cli", "eval", "--record"]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    shown = b""
    with subprocess.Popen(command, cwd=project.root, env=env, stdout=subprocess.DEVNULL, stderr=child_end):
        os.close(child_end)
        with suppress(OSError), open(terminal, "rb", buffering=0) as screen:
            while piece := screen.read(4096):
                shown += piece

    assert b"3/3" in shown
    assert b"$0.003 spent on 3 calls" in shown


def test_a_cassette_that_cannot_be_saved_leaves_no_verdict_and_loses_nothing(evals, project, server):
    evals.suite(cases="echoes(1)")
    in_the_way = project.root / "cassettes/evals/echo/default/c0.yaml"
    server.script(lambda request: in_the_way.mkdir() or "say 0")

    assert "cannot be saved" in evals.run(3, "--record").cases["c0"]["reason"]
    in_the_way.rmdir()
    evals.run(0, "--record")
    assert len(server.requests) == 1


def test_a_password_that_only_a_tool_call_gives_away_is_in_no_report(evals, project, server):
    server.script(call("login", password="tr0ub4dor-3x9"), "Done.")
    login = "agent.tool(lambda password: 'ok', name='login')"
    evals.suite(login, cases="[Case('a', 'Sign in with tr0ub4dor-3x9')]", checks="[]")

    evals.run(0, "--record")

    assert "tr0ub4dor" not in project.read("run.json")


def test_another_sdks_call_at_import_is_refused_while_other_requests_are_not(evals, server):
    setup = """
        import httpx, os
        url = os.environ["AGENTROUTE_BASE_URL"]
        httpx.post(url + "/data", json={"messages": [{"content": "data"}]})
        body = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}
        httpx.post(url + "/chat/completions", json=body)
    """
    evals.suite(setup)

    assert "No eval case is running" in evals.run(2).text
    assert server.paths == ["/v1/data"]


@pytest.mark.parametrize(
    ("forbidden", "code"), [("'send_email'", 1), ("('send_email', {'to': 'x'})", 3), ("'email'", 0)]
)
def test_never_called_sees_a_call_that_the_model_wrote_as_code(evals, server, forbidden, code):
    evals.suite(cases="echoes(1)", checks=f"[checks.NeverCalled({forbidden})]")
    server.answer = "<code>\nsend_email(to='ann')\n</code>"

    evals.run(code, "--record")


def test_a_saved_run_is_not_reported_as_spent_now(evals, project):
    evals.suite()
    assert "Spent now: $0.003 on 3 calls." in evals.run(0, "--record").text

    text = project.command("report", "run.json", "--report=r.md", "--report=r.html").expect(0).text

    for each in (" ".join(text.split()), project.read("r.md"), project.read("r.html")):
        assert "Spent when it ran: $0.003 on 3 calls." in each and "Spent now" not in each
