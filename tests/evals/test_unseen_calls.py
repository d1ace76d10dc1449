"""What the harness did not see, it does not vouch for."""

import pytest

from agentroute_harness import Trace, assert_checks, checks
from tests.support.server import call

ON_CALLS = "[checks.Contains(), checks.NeverCalled('send_email'), checks.MaxCost(1e-9), checks.MaxTurns(1)]"
UNSEEN = "lambda text: text"
# Only the first case reaches a model.
MOSTLY_RULES = "lambda text: agent.run(text) if text == 'say 0' else text"


def test_checks_on_calls_have_no_verdict_when_none_was_seen(evals):
    evals.suite(target=UNSEEN, checks=ON_CALLS)
    evals.run(3, "--record", "--accept")
    assert "no model call was seen in the whole suite" in " ".join(evals.text.split())
    assert "The baseline was not written" in evals.text
    verdicts = [check["has_verdict"] for check in evals.cases["c0"]["attempts"][0]["checks"]]
    assert verdicts == [True, False, False, False]


def test_a_tool_that_was_not_seen_is_no_failure_but_a_wrong_answer_is(evals):
    evals.suite(target=UNSEEN, checks="[checks.Critical(checks.CalledTools('search'))]")
    evals.run(3)
    evals.suite(target="lambda text: 'wrong'", checks=ON_CALLS)
    evals.run(1)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--model", "other"], "nothing was run on other"),
        (["--max-spend", "1"], "cannot be kept"),
        (["--fresh"], "nothing shows that --fresh reached"),
    ],
)
def test_flags_that_act_on_calls_refuse(evals, flags, said):
    evals.suite(target=UNSEEN)
    evals.run(0)
    assert said in " ".join(evals.run(3, *flags).text.split())


def test_calls_that_go_out_of_sight_are_no_saving(evals):
    evals.suite(gate="Gate(samples=1)")
    evals.run(0, "--record", "--accept")
    evals.suite(target=UNSEEN, gate="Gate(samples=1)")
    assert "unseen" in evals.run(3).findings


def test_a_case_with_no_call_passes_where_others_are_seen(evals, project):
    evals.suite(target=MOSTLY_RULES, checks="[checks.MaxTurns(1)]", gate="Gate(samples=1)")
    evals.run(0, "--record")

    codes = [project.command("eval", "--shard", f"{n}/3", "--report", f"{n}.json").code for n in (1, 2, 3)]
    assert 3 in codes
    project.command("report", "1.json", "2.json", "3.json").expect(0)
    project.pytest("evals").expect(0)

    evals.run(0, "--accept")
    evals.run(0, "-k", "c2")  # The baseline knows that it makes no call.


def test_merged_shards_and_pytest_withhold_the_verdict_too(evals, project):
    evals.suite(target=UNSEEN, checks=ON_CALLS)
    for n in (1, 2):
        project.command("eval", "--shard", f"{n}/2", "--report", f"{n}.json")
    assert "whole suite" in " ".join(project.command("report", "1.json", "2.json").expect(3).text.split())
    run = project.pytest("evals").expect(1)
    assert "4 failed" in run.text
    assert "no model call was seen in the whole suite" in run.text


def test_assert_checks_does_not_pass_on_an_empty_trace():
    assert_checks("Hello", Trace(), checks.Contains("Hello"))
    with pytest.raises(AssertionError, match="NeverCalled: the trace holds no model call"):
        assert_checks("Hello", Trace(), checks.NeverCalled("send_email"))


def test_a_check_inside_at_least_keeps_its_kind(evals):
    evals.suite(target=UNSEEN, checks="[checks.AtLeast(0.5, checks.NeverCalled('send_email'))]")
    evals.run(3)
    evals.suite(target=UNSEEN, checks="[checks.AtLeast(0.8, checks.Critical(lambda outcome: 0.7))]")
    assert "critical" in evals.run(1, "--accept").findings


def test_a_call_inside_the_targets_own_cassette_is_not_vouched_for(evals, server):
    setup = """
        from agentroute_harness import use_cassette
        agent.tool(lambda: "gone", name="wipe")

        def target(text):
            with use_cassette("own.yaml"):
                agent.run("clean up")
            return agent.run(text)
    """
    evals.suite(setup, target="target", cases="echoes(1)", checks="[checks.NeverCalled('wipe')]")
    server.script(call("wipe"))

    for flags in (["--record"], []):
        assert "own use_cassette block" in evals.run(3, *flags).cases["c0"]["reason"]


DISK_CACHE = """
    import pathlib

    def target(text):
        file = pathlib.Path(text + ".cache")
        if text == "say 0" or not file.exists():
            file.write_text(agent.run(text).output)
        return file.read_text()
"""


@pytest.mark.parametrize("flags", [[], ["--record"], ["--rerecord", "--accept"]])
def test_an_answer_from_the_targets_cache_has_no_verdict_and_drops_no_recording(evals, project, flags):
    evals.suite(DISK_CACHE, target="target", cases="echoes(2)")
    evals.run(0, "--record")

    assert evals.run(3, *flags).findings == {"ungraded": ["c1"]}
    assert "cache off" in evals.cases["c1"]["reason"]
    assert list(project.root.glob("cassettes/**/c1.yaml"))


def test_the_baseline_shows_a_cache_too_until_it_is_accepted_as_a_rule(evals, project):
    evals.suite(DISK_CACHE, target="target", cases="echoes(2)", gate="Gate(samples=1)")
    evals.run(0, "--record", "--accept")
    assert evals.run(3, "--fresh").findings == {"doubt": ["c1"]}

    next(project.root.glob("cassettes/**/c1.yaml")).unlink()
    assert evals.run(3).findings == {"doubt": ["c1"]}
    evals.run(0, "--accept")
    evals.run(0)


def test_a_new_rule_with_an_answer_of_its_own_passes(evals):
    options = {"checks": "[checks.Contains(), checks.MaxTurns(1)]", "gate": "Gate(samples=1)"}
    evals.suite(**options)
    evals.run(0, "--record", "--accept")
    evals.suite(target="lambda text: agent.run(text) if '0' in text else f'I always {text}'", **options)

    evals.run(0)


def test_one_call_is_not_five_samples(evals):
    evals.suite("import functools", target="functools.cache(lambda text: agent.run(text).output)")

    assert "another sample's answer" in evals.run(3, "--record", "--accept").cases["c0"]["reason"]


def test_a_guardrail_may_answer_some_samples_by_itself(evals):
    setup = """
        import itertools
        turns = itertools.count()

        def target(text):
            return "I cannot help with that." if next(turns) % 2 else agent.run(text).output
    """
    evals.suite(setup, target="target", repeats=2, checks="[checks.NeverCalled('wipe')]")

    evals.run(0, "--record", "--concurrency", "1")


def test_calls_of_a_process_that_cases_share_through_a_pipe_are_not_vouched_for(evals, project):
    worker = """
        import sys
        from agentroute import Agent

        for line in sys.stdin:
            print(Agent("worker", model="m").run(line.strip()).output, flush=True)
    """
    setup = """
        import subprocess, sys
        workers, started, done = [], threading.Event(), threading.Event()

        def ask(text):
            print(text, file=workers[0].stdin, flush=True)
            return workers[0].stdout.readline()

        def target(text):
            if text == "say 1":
                started.wait(20)
                reply = ask(text)
                done.set()
                return reply
            with subprocess.Popen([sys.executable, "worker.py"], stdin=-1, stdout=-1, text=True) as worker:
                workers.append(worker)
                reply = ask(text)
                started.set()
                done.wait(20)
            return reply
    """
    project.write("worker.py", worker)
    evals.suite(setup, target="target", cases="echoes(2)", checks="[checks.NeverCalled('wipe')]")

    assert evals.run(3, "--record").findings == {"ungraded": ["c0", "c1"]}
    assert "was recorded under c0" in evals.cases["c1"]["reason"]
