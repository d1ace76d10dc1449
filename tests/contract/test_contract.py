"""Every source of calls, under every way of getting a cassette, gives the same trace live and replayed."""

import json
import shutil

import pytest

from agentroute_harness import use_cassette
from tests.contract import shop
from tests.support.server import call, fail, last_text, say

NAMES = [f"{source}-{task}" for source in shop.SOURCES for task in shop.TASKS]
SHIPPED = [("look_up", "7 has shipped")]
EXPECTED = {
    "one_tool": ("done: 7 has shipped", SHIPPED),
    "parallel": ("done: 8 has shipped", [*SHIPPED, ("look_up", "8 has shipped")]),
    "odd_result": ("done: Not run: 3 tests. Passed: 9.", [("run_ci", "Not run: 3 tests. Passed: 9.")]),
    "odd_name": ("done: filed", [("final_answer", "filed")]),
    "sub_agent": ("done: done: help", [("consult", "done: help")]),
    "streamed": ("done: 7 has shipped", SHIPPED),
    "rejected": ("sorry", []),
    "faulted": ("done: 7 has shipped", SHIPPED),
}
CALLS_PER_SOURCE = 16

TESTS = f"""
    import pytest, shop

    @pytest.mark.parametrize("name", {NAMES})
    def test_shop(name, cassette):
        shop.write_down(name, shop.serve(name), cassette.trace)
"""
SUITE = f"""
    import shop
    from agentroute_harness import Case, Suite

    def written_down(outcome):
        return shop.write_down(outcome.case.id, outcome.output, outcome.trace)

    cases = [Case(name, name) for name in {NAMES}]
    suite = Suite("shop", target=shop.serve, cases=cases, checks=[written_down])
"""


def model(request):
    first_moves = {
        "parallel": lambda: say(None, ("look_up", {"text": "7"}), ("look_up", {"text": "8"})),
        "odd_result": lambda: call("run_ci", text="all"),
        "odd_name": lambda: call("final_answer", text="all"),
        "sub_agent": lambda: call("consult", text="help"),
        "rejected": lambda: fail(400, "This exceeds the maximum context length"),
    }
    if last_text(request) not in shop.TASKS:
        return f"done: {last_text(request)}"
    return first_moves.get(last_text(request), lambda: call("look_up", text="7"))()


def in_blocks(project, is_recording):
    for name in NAMES:
        with use_cassette(
            project.root / f"{name}.yaml", record="missing" if is_recording else "none"
        ) as cassette:
            output = shop.serve(name)
        shop.write_down(name, output, cassette.trace)


def under_pytest(project, is_recording):
    project.write("test_shop.py", TESTS)
    project.pytest(*["--record"] * is_recording).expect(0)


def in_an_eval(project, is_recording, *flags):
    project.write("evals/suite.py", SUITE)
    project.command("eval", *flags, *["--record"] * is_recording).expect(0)


def in_workers(project, is_recording):
    in_an_eval(project, is_recording, "--workers", "2")


@pytest.mark.parametrize("run_all", [in_blocks, under_pytest, in_an_eval, in_workers])
def test_the_replay_gives_the_live_trace_and_both_say_what_happened(run_all, project, server, monkeypatch):
    """One test takes all the sources and tasks, since starting a process costs more than they do."""
    server.answer = model
    shutil.copy(shop.__file__, project.root)

    def notes_of(is_recording):
        folder = project.root / f"notes-{is_recording}"
        folder.mkdir()
        monkeypatch.setenv("SHOP_NOTES", str(folder))
        run_all(project, is_recording)
        return {file.stem: json.loads(file.read_text()) for file in folder.iterdir()}

    recorded = notes_of(is_recording=True)
    server.stop()
    replayed = notes_of(is_recording=False)

    assert len(server.requests) == CALLS_PER_SOURCE * len(shop.SOURCES)
    for name in NAMES:
        live, (output, tool_calls) = recorded[name], EXPECTED[name.split("-")[1]]
        calls = [call for run in live["runs"] for step in run["steps"] for call in step["tool_calls"]]

        assert replayed[name] == live, name
        assert live["output"] == output, name
        assert [(call["name"], call["result"]) for call in calls] == tool_calls, name
        assert all(call["ran"] is True for call in calls), name
        assert live["offered"] == sorted(shop.TOOLS), name
        assert len(live["runs"]) == (2 if name.endswith("sub_agent") else 1), name
