"""Where the samples go, and what is kept of them, through the command."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.support.server import call, last_text, say


def answering(**scripts):
    """An echo, except that case cN gives the answers of `cN=` in turn, and then its last one for good."""
    left = {f"say {name[1:]}": list(answers) for name, answers in scripts.items()}

    def answer(request):
        script = left.get(prompt := last_text(request), [True])
        is_right = script.pop(0) if len(script) > 1 else script[0]
        return prompt if is_right else "no idea"

    return answer


def asked(server):
    """How often each prompt was paid for since the last look."""
    times = Counter(last_text(request) for request in server.requests)
    server.requests.clear()
    return times


def further_samples(project):
    return [name for name in project.cassettes() if "+" in name]


@pytest.fixture(scope="module")
def firm_project(tmp_path_factory):
    """The first test that needs it records it here, and the others copy it."""
    return tmp_path_factory.mktemp("firm") / "project"


@pytest.fixture
def firm(evals, project, server, firm_project):
    """Six cases that have each passed five times."""
    if firm_project.exists():
        shutil.copytree(firm_project, project.root, dirs_exist_ok=True)
    else:
        evals.suite(cases="echoes(6)")
        evals.run(0, "--record", "--accept")
        shutil.copytree(project.root, firm_project)
        server.requests.clear()
    return evals


def test_a_first_baseline_takes_five_samples_says_their_price_and_keeps_one(evals, project, server):
    evals.suite()
    server.answer = answering(c1=[True, False, True])

    evals.run(0, "--record", "--accept", "--concurrency", "1")

    assert set(asked(server).values()) == {5}
    assert "Taking 12 more samples for the baseline: 12 calls, about $0.012." in evals.text
    assert len(project.cassettes()) == 3
    line = evals.baseline["default"]["c1"]
    assert (line["passes"], line["repeats"], line["checks"]) == (4, 5, {"Contains": [4, 5]})
    assert (line["cost"], line["cost_spread"], line["turns_spread"]) == (0.001, [0, 5], [0, 5])
    text = project.read("evals/baselines/echo.json")
    assert [line.split('"')[1] for line in text.splitlines() if "passes" in line] == ["c0", "c1", "c2"]

    evals.run(0, "--record", "--accept")
    assert (asked(server), project.read("evals/baselines/echo.json")) == ({}, text)
    assert "the comparison is exact" in evals.run(0).text


def test_accept_alone_never_spends_and_says_that_the_baseline_is_thin(evals, server):
    evals.suite(gate="Gate(samples=3)")
    evals.run(0, "--record")
    asked(server)

    assert "thin: it has too few samples of 3 cases" in evals.run(0, "--accept").text
    assert asked(server) == {}
    assert "thin" not in evals.run(0, "--record", "--accept").text
    assert set(asked(server).values()) == {2}
    assert {line["repeats"] for line in evals.baseline["default"].values()} == {3}


def test_a_slip_is_noise_and_only_its_case_is_sampled_again(firm, project, server):
    # With fewer cases, one slip is a fall of over 3 points, for which every case is sampled again.
    firm.suite(cases="echoes(35)")
    firm.run(0, "--record", "--accept")
    asked(server)
    server.answer = answering(c2=[False, True])

    recorded = firm.run(0, "--rerecord").cases

    times = asked(server)
    assert times.pop("say 2") > max(times.values())
    assert recorded["c2"]["change"] == "noise"
    assert firm.text.startswith("PASSED: no regression in 35 cases")
    assert "noise  c2  passed 5 of 5, now" in firm.text
    assert "would have noticed a fall of about" in firm.text

    replayed = firm.run(0).cases
    assert asked(server) == {}
    assert [len(case["attempts"]) for case in replayed.values()] == [
        len(case["attempts"]) for case in recorded.values()
    ]

    firm.run(0, "--accept")
    assert further_samples(project) == []
    assert all(line["repeats"] > 5 for line in firm.baseline["default"].values())
    assert firm.run(0).cases["c2"]["change"] == "same"


def test_a_break_is_confirmed_with_its_evidence_in_every_format(firm, project, server):
    server.answer = answering(c4=[False])
    firm.run(1, "--rerecord")
    samples = asked(server)["say 4"]

    firm.run(1, *(f"--report=r.{suffix}" for suffix in ("md", "xml", "html")))

    assert (firm.findings, asked(server)) == ({"broken": ["c4"]}, {})
    for text in (firm.text, *(project.read(f"r.{suffix}") for suffix in ("md", "xml", "html"))):
        assert f"passed 5 of 5, now 0 of {samples}" in text
    assert "now 0 of" in project.command("report", "run.json").expect(1).text

    firm.run(0, "--accept")
    assert firm.baseline["default"]["c4"]["passes"] == 0
    firm.run(0, "--rerecord")


def test_mending_a_case_deletes_the_samples_that_its_verdict_needed(firm, project, server):
    server.answer = answering(c4=[False])
    firm.run(1, "--rerecord")
    assert further_samples(project)
    server.answer = last_text

    firm.run(0, "--rerecord")

    assert further_samples(project) == []


def test_accepting_keeps_the_repeats_that_a_flag_asked_for(firm, project):
    firm.run(0, "--record", "--repeats", "2")
    firm.run(0, "--accept")

    firm.run(0, "--repeats", "2")


def test_a_replay_without_the_samples_has_no_verdict_and_prices_them(firm, project, server):
    server.answer = answering(c4=[False])
    firm.run(1, "--rerecord")
    for name in further_samples(project):
        (project.root / "cassettes" / name).unlink()
    asked(server)

    assert "c4" in firm.run(3).findings["doubt"]
    assert "To take those samples: agentroute eval --record (" in firm.text
    assert asked(server) == {}
    firm.run(1, "--record")


def test_a_case_in_doubt_is_no_error_in_junit_once_the_run_is_accepted(firm, project, server):
    server.answer = answering(c4=[False])
    firm.run(1, "--rerecord")
    for name in further_samples(project):
        (project.root / "cassettes" / name).unlink()

    firm.run(0, "--accept", "--report", "junit.xml")

    assert "<error" not in project.read("junit.xml")


def test_evidence_that_the_cap_cut_short_is_no_verdict_and_the_run_resumes(firm, server):
    server.answer = answering(c4=[False])
    firm.run(1, "--rerecord")
    whole = asked(server)

    firm.run(3, "--rerecord", "--max-spend", "0.007", "--concurrency", "1")
    assert "capped" in firm.findings
    firm.run(1, "--rerecord")

    assert asked(server) == whole


def test_a_baseline_that_the_cap_cut_short_is_not_written_and_loses_nothing(evals, project, server):
    evals.suite()
    evals.run(3, "--record", "--accept", "--max-spend", "0.008", "--concurrency", "1")
    assert not (project.root / "evals/baselines").exists()

    evals.run(0, "--accept")

    assert sum(line["repeats"] for line in evals.baseline["default"].values()) == 8
    evals.run(0, "--record", "--accept")
    assert set(asked(server).values()) == {5}


def test_a_changed_check_on_the_same_recordings_is_exact_and_costs_nothing(firm, server):
    firm.suite(cases="echoes(6)", checks="[checks.Contains(), checks.NotContains('say 3')]")

    assert firm.run(1, "--record").findings == {"broken": ["c3"]}
    assert "the same recording passed 1 of 1, now 0 of 1" in firm.text
    assert "comes from your code or checks" in firm.text
    assert asked(server) == {}


def test_a_case_that_already_fails_can_break_in_a_new_way(evals, server):
    evals.suite(checks="[checks.Contains(), checks.NotContains('stupid')]")
    server.answer = answering(c1=[False])
    evals.run(0, "--record", "--accept")
    server.answer = lambda request: "stupid question" if last_text(request) == "say 1" else last_text(request)

    assert evals.run(1, "--rerecord").findings == {"broken": ["c1"]}
    assert "one check passed 5 of 5, now 0 of" in evals.text
    assert "NotContains" in evals.text


@pytest.mark.parametrize(("answers", "code"), [([False], 1), ([False, False, True], 0)])
def test_with_one_sample_in_the_baseline_a_case_must_fail_all_further_ones(
    evals, project, server, answers, code
):
    evals.suite()
    (project.root / "evals/baselines").mkdir()
    shutil.copy(Path(__file__).parent / "baseline_format_1.json", project.root / "evals/baselines/echo.json")
    server.answer = answering(c1=answers)

    assert "make it firmer" in evals.run(code, "--record", "--concurrency", "1").text
    evals.run(code)


def test_noisy_costs_do_not_fail_an_unchanged_agent_and_a_real_rise_does(evals, server):
    noise = random.Random(0)
    evals.suite(cases="echoes(10)")
    server.answer = lambda request: say(last_text(request), cost=noise.lognormvariate(-7, 0.3))
    evals.run(0, "--record", "--accept", "--concurrency", "1")

    for _ in range(3):
        evals.run(0, "--rerecord", "--concurrency", "1")

    server.answer = lambda request: say(last_text(request), cost=1.7 * noise.lognormvariate(-7, 0.3))
    assert list(evals.run(1, "--rerecord", "--concurrency", "1").findings) == ["cost"]


def test_a_verdict_that_is_red_already_buys_no_passes_to_measure_a_noisy_cost(evals, server):
    noise = random.Random(0)

    def answer(request, wrong=None, factor=1):
        text = "no idea" if last_text(request) == wrong else last_text(request)
        return say(text, cost=factor * noise.lognormvariate(-7, 0.4))

    evals.suite(cases="echoes(8)")
    server.answer = answer
    evals.run(0, "--record", "--accept", "--concurrency", "1")
    asked(server)
    server.answer = lambda request: answer(request, "say 3", 1.15)

    assert evals.run(1, "--rerecord", "--concurrency", "1").findings["broken"] == ["c3"]
    assert asked(server)["say 0"] == 1


def comparison_in(project):
    comparison = json.loads(project.read("run.json"))["suites"][0]["comparison"]
    assert (comparison["broken"], comparison["noise"]) == (["c4"], ["c1"])
    return comparison


def test_workers_reach_the_verdict_of_one_process(firm, project, server):
    server.answer = answering(c1=[False, True], c4=[False])
    firm.run(1, "--rerecord", "--workers", "2")

    assert comparison_in(project) == firm.run(1).first["comparison"]


def test_shards_reach_the_verdict_of_one_process(firm, project, server):
    server.answer = answering(c1=[False, True], c4=[False])
    for mode in (["--rerecord"], []):
        for index in (1, 2):
            project.command("eval", *mode, "--shard", f"{index}/2", "--report", f"{index}.json")
        project.command("report", "1.json", "2.json", "--report", "run.json").expect(1)

        assert comparison_in(project) == firm.run(1).first["comparison"]


def test_one_critical_failure_in_any_sample_fails_and_cannot_be_accepted(evals, project, server):
    evals.suite(checks="[checks.Critical(checks.NotContains('no idea'))]", gate="Gate(max_broken=None)")
    server.answer = answering(c1=[True, True, True, False, True])

    assert evals.run(1, "--record", "--accept", "--concurrency", "1").findings == {"critical": ["c1"]}
    assert "not written, because a Critical check failed" in evals.text
    assert evals.run(1).findings == {"critical": ["c1"]}

    server.answer = last_text
    evals.run(0, "--rerecord", "--accept")
    server.answer = answering(c2=[False, True])
    asked(server)
    assert evals.run(1, "--rerecord").findings == {"critical": ["c2"]}
    assert asked(server)["say 2"] == 1


def test_a_critical_prohibition_holds_in_a_run_that_raises(evals, server):
    setup = "agent.tool(lambda: 1 / 0, name='wipe')"
    evals.suite(setup, cases="echoes(1)", checks="[checks.Critical(checks.NeverCalled('wipe'))]")
    server.answer = call("wipe")

    assert "critical" in evals.run(1, "--record", "--accept").findings


def test_a_judge_with_no_usable_ruling_is_no_verdict(evals, server):
    def answer(ruling):
        return lambda request: ruling if "rubric" in str(request["messages"][0]) else last_text(request)

    evals.suite(cases="echoes(1)", checks="[Judge('It is polite.', 'm')]")
    server.answer = answer('{"reason": "It is.", "passed": true}')
    evals.run(0, "--record", "--accept")
    baseline = evals.baseline
    server.answer = answer("I would rather not say.")

    assert evals.run(3, "--rerecord").findings == {"ungraded": ["c0"]}
    assert "the judge gave no usable ruling" in evals.text
    assert evals.run(3, "--accept").baseline == baseline


def test_fresh_gates_the_live_model_changes_no_file_and_names_a_new_provider(firm, project, server):
    def files():
        return {
            path: path.read_bytes()
            for path in project.root.rglob("*.*")
            if path.is_file() and path.name != "run.json"
        }

    project.edit("evals/echo.py", '"Be brief."', '"Be brief. " * 1000')  # So long that it is stored apart.
    firm.run(0, "--record", "--accept")
    project.edit("evals/echo.py", "Be brief.", "Be quick.")
    asked(server)
    before = files()
    server.answer = lambda request: say(last_text(request)) | {"provider": "Elsewhere"}
    assert "has changed: scripted via Elsewhere" in firm.run(0, "--fresh").text
    assert len(asked(server)) == 6

    server.answer = answering(c0=[False])
    firm.run(3, "--fresh", "--max-spend", "0.004", "--concurrency", "1")
    assert firm.run(1, "--fresh").findings == {"broken": ["c0"]}

    assert asked(server)["say 1"] == len(firm.cases["c1"]["attempts"])
    assert files() == before
    assert "cannot go with" in firm.run(2, "--fresh", "--accept").text


def test_a_forecast_prices_what_it_can_and_names_the_rest(firm, project):
    firm.suite(cases="echoes(8)")
    project.edit("evals/echo.py", "Be brief.", "Be kind.")

    assert "6 calls, about $0.006, plus 2 cases of unknown cost: c6, c7" in firm.run(3).text
