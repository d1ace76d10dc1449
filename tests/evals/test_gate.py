"""The baseline, the gate and the exit codes, through the command."""

import shutil
from itertools import count
from pathlib import Path

import pytest

from tests.support.server import call, fail, last_text, say

ASKED = {"role": "user", "content": "say 0"}


def wrong_on(*prompts):
    return lambda request: "no idea" if last_text(request) in prompts else last_text(request)


def test_ten_cases_through_a_pull_requests_life(evals, project, server):
    evals.suite(cases="echoes(10)")
    evals.run(0, "--record", "--accept")
    assert evals.run(0).figures["passed"] == 10

    server.answer = wrong_on("say 7")
    evals.run(1, "--rerecord")
    assert evals.findings == {"broken": ["c7"]}
    assert "c7" in evals.text
    assert "c8" not in evals.text

    evals.run(0, "--accept")
    line = evals.baseline["default"]["c7"]
    assert (line["passes"], line["turns"], line["cost"], line["output"]) == (0, 1, 0.001, "no idea")
    evals.run(0)

    server.answer = lambda request: say(last_text(request), cost=0.0013)
    evals.run(1, "--rerecord")
    assert (evals.figures["passed"], list(evals.findings)) == (10, ["cost"])
    assert evals.first["comparison"]["fixed"] == ["c7"]
    assert "30%" in evals.text

    project.edit("evals/echo.py", "Be brief.", "Be kind.")
    paid, baseline = len(server.requests), evals.baseline
    evals.run(3)
    assert len(evals.text.splitlines()) < 40
    assert evals.text.count("[-brief-]{+kind+}") == 1
    assert "10 calls, about $0.013" in evals.text
    evals.run(3, "--accept")
    assert (len(server.requests), evals.baseline) == (paid, baseline)

    assert "nothing-like-it" in evals.run(2, "-k", "nothing-like-it").text


def test_with_no_baseline_a_failing_case_fails(evals, server):
    evals.suite()
    server.answer = wrong_on("say 1")

    assert evals.run(1, "--record").findings == {"failing": ["c1"]}


def test_cost_up_29_percent_names_the_cases_that_rose(evals, server):
    evals.suite(cases="echoes(10)")
    evals.run(0, "--record", "--accept")
    costs = {"say 2": 0.003, "say 5": 0.0019}
    server.answer = lambda request: say(last_text(request), cost=costs.get(last_text(request), 0.001))

    assert evals.run(1, "--rerecord").findings == {"cost": ["c2", "c5"]}
    assert "29%" in evals.text


@pytest.mark.parametrize(("cost", "code"), [(0.0011, 0), (0.00111, 1), (0.0001, 0), (None, 3)])
def test_the_cost_rule_at_its_edges(evals, server, cost, code):
    evals.suite()
    evals.run(0, "--record", "--accept")
    server.answer = lambda request: say(last_text(request), cost=cost)

    evals.run(code, "--rerecord")
    evals.run(3 if cost is None else 0, "--accept")


def test_a_cost_that_was_zero_may_not_rise(evals, server):
    evals.suite()
    server.answer = lambda request: say(last_text(request), cost=0)
    evals.run(0, "--record", "--accept")
    server.answer = last_text

    assert "cost" in evals.run(1, "--rerecord").findings


def test_one_unpriced_case_does_not_turn_the_cost_rule_off(evals, server):
    evals.suite()
    for cost, code, accept in ((0.001, 0, ["--accept"]), (0.002, 1, [])):
        server.answer = lambda request, cost=cost: say(
            text := last_text(request), cost=None if text == "say 0" else cost
        )
        evals.run(code, "--rerecord", *accept)

    assert evals.findings == {"cost": ["c1", "c2"]}


def test_more_turns_fail_unless_the_gate_allows_them(evals, server):
    tool = "agent.tool(lambda: 'say 0', name='look')"
    evals.suite(tool)
    evals.run(0, "--record", "--accept")
    look = call("look") | {"usage": {"cost": 0}}
    server.answer = lambda request: look if request["messages"][1:] == [ASKED] else last_text(request)

    assert evals.run(1, "--rerecord", "--concurrency", "1").findings == {"turns": ["c0"]}
    assert evals.cases["c0"]["tools"] == "look"
    evals.suite(tool, gate="Gate(max_turns_increase=0.5)")
    evals.run(0)


def test_new_edited_and_missing_cases(evals):
    evals.suite()
    evals.run(0, "--record", "--accept")

    evals.suite(cases="echoes(4)")
    assert evals.run(0, "--record").first["comparison"]["new"] == ["c3"]
    evals.suite(cases="[*echoes(2), Case('c2', 'say 2', expected='other')]")
    assert (evals.run(1).findings, evals.cases["c2"]["change"]) == ({"new": ["c2"]}, "edited")
    evals.suite(cases="echoes(2)")
    assert evals.run(1).findings == {"missing": ["c2"]}
    evals.run(0, "--accept")
    assert list(evals.baseline["default"]) == ["c0", "c1"]


def test_a_partial_run_is_gated_case_by_case_and_its_accept_merges(evals, server):
    evals.suite()
    evals.run(0, "--record", "--accept")
    server.answer = lambda request: say(last_text(request), cost=1)

    evals.run(0, "--rerecord", "-k", "C1", "--accept")

    assert [case["cost"] > 0.001 for case in evals.baseline["default"].values()] == [False, True, False]
    server.answer = "no idea"
    assert evals.run(1, "--rerecord", "-k", "c2").findings == {"broken": ["c2"]}


def test_a_significant_drop_fails_though_every_case_passes_by_majority(evals, server):
    evals.suite(cases="echoes(6)", repeats=3)
    evals.run(0, "--record", "--accept")
    calls = count()
    server.answer = lambda request: last_text(request) if next(calls) % 3 else "no idea"

    assert list(evals.run(1, "--rerecord", "--concurrency", "1").findings) == ["pass_rate"]
    assert evals.first["comparison"]["p_value"] < 0.05
    assert len(evals.figures["flaky"]) == 6


def test_a_certain_regression_beside_an_outage_exits_1_and_cannot_be_accepted(evals, server):
    evals.suite()
    evals.run(0, "--record", "--accept")
    baseline = evals.baseline
    server.answer = lambda request: fail(503) if last_text(request) == "say 0" else "no idea"

    evals.run(1, "--rerecord", "--accept")

    assert evals.findings == {"broken": ["c1", "c2"], "outage": ["c0"]}
    assert evals.baseline == baseline


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 2', '"format": 9', "it has format 9"),
        ('  "models"', '<<<<<<< HEAD\n  "models"', "conflict markers"),
        ('"passes": 5', '"passes": "many"', "c0.passes"),
        ('"repeats": 5', '"repeats": 0', "c0 are impossible"),
        ('"cost": 0.001', '"cost": NaN', "c0 are impossible"),
        ("}", "", "Expecting"),
    ],
)
def test_a_damaged_baseline_is_named(evals, project, old, new, cause):
    evals.suite()
    evals.run(0, "--record", "--accept")
    project.edit("evals/baselines/echo.json", old, new)

    assert "evals/baselines/echo.json cannot be read" in evals.run(2).text
    assert cause in evals.text


def test_a_format_1_baseline_still_gates(evals, project, server):
    evals.suite()
    (project.root / "evals/baselines").mkdir()
    shutil.copy(Path(__file__).parent / "baseline_format_1.json", project.root / "evals/baselines/echo.json")
    server.answer = wrong_on("say 1")

    assert evals.run(1, "--record").findings == {"broken": ["c1"]}
    assert evals.first["comparison"]["common"] == 3


def test_a_suite_that_changes_its_model_is_gated_against_the_one_before(evals, server):
    evals.suite(models="['cheap']")
    evals.run(0, "--record", "--accept")
    evals.suite(models="['dear']")
    server.answer = lambda request: say(last_text(request), cost=0.05)

    assert list(evals.run(1, "--record").findings) == ["cost"]
    evals.run(0, "--accept")
    assert list(evals.baseline) == ["dear"]


def test_a_baseline_whose_suite_is_gone_fails_until_that_is_accepted(evals, project):
    evals.suite("other = Suite('other', target=str, cases=[Case('a', 'x')])")
    project.write("evals/baselines/notes.json", "{}")
    evals.run(0, "--record", "--accept")
    evals.suite()

    assert "1 baseline case went missing" in evals.run(1, "--report", "r.html", "--report", "r.xml").text
    evals.run(0, "evals/echo.py")
    evals.run(0, "--accept")
    assert sorted(path.name for path in (project.root / "evals/baselines").iterdir()) == [
        "echo.json",
        "notes.json",
    ]


def test_a_model_that_was_only_tried_is_nobodys_predecessor(evals, server):
    evals.suite()
    evals.run(0, "--record", "--accept")
    server.answer = "no idea"
    evals.run(0, "--model", "cheap", "--record", "--accept")
    evals.suite(models="['new']")

    assert evals.run(1, "--record").findings == {"broken": ["c0", "c1", "c2"]}


def test_a_cassette_restored_during_an_unfinished_rerecord_is_renewed_again(evals, project, server):
    evals.suite()
    evals.run(0, "--record", "--accept")
    first = project.read(name := "cassettes/evals/echo/default/c0.yaml")
    server.answer = "no idea"
    evals.run(3, "--rerecord", "--max-spend", "0.002", "--concurrency", "1")
    project.write(name, first)

    assert evals.run(1, "--rerecord").findings == {"broken": ["c0", "c1", "c2"]}
    paid = {name: case["attempts"][0]["spent"]["model_calls"] for name, case in evals.cases.items()}
    assert paid == {"c0": 1, "c1": 0, "c2": 1}
