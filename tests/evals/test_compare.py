"""`agentroute compare`, and --model for one agent."""

import json
from collections import Counter

import pytest

from tests.support.server import last_text, say

PRICES = {"m": 0.004, "cheap": 0.001, "cheapest": 0.0005, "dear": 0.01}
WORKFLOW = """
    writer = Agent("writer", model="m")
    def both(text):
        return writer.run(agent.run(text).output)
"""


def models(**wrong):
    """Each model echoes at its own price, but for the prompts that `wrong` lists under its name."""

    def answer(request):
        model, prompt = request["model"], last_text(request)
        return say("no idea" if prompt in wrong.get(model, ()) else prompt, cost=PRICES[model])

    return answer


@pytest.fixture
def compare(evals, project, server):
    def run(code, *args):
        text = project.command("compare", "--report", "run.json", "--margin=0.3", *args).expect(code).text
        return text, (json.loads(project.read("run.json")) if code != 2 else None)

    evals.suite(cases="echoes(16)")
    server.answer = models()
    return run


def standings(report):
    return {each["name"]: each["standing"] for each in report["contest"]["candidates"]}


def test_it_recommends_the_cheapest_within_the_margin_and_replays_for_nothing(compare, project, server):
    server.answer = models(cheapest=[f"say {n}" for n in range(40)], cheap=["say 7"])
    candidates = ["--model", "dear", "--model", "cheap", "--model", "cheapest", "--margin=0.3"]

    text, report = compare(0, "--record", *candidates)

    assert report["recommended"] == "cheap"
    assert standings(report) == {"dear": "within", "cheap": "within", "cheapest": "worse"}
    assert text.startswith("SWITCH")
    assert "Recommended: cheap. It saves 75% ($0.004 -> $0.001 a case)" in text
    assert "It would lose 1 case: c7." in text
    assert Counter(request["model"] for request in server.requests)["cheapest"] == 10
    assert not (project.root / "evals/baselines").exists()

    server.stop()
    formats = [f"--report=r.{suffix}" for suffix in ("md", "xml", "html")]
    again = compare(0, *candidates, *formats)[1]
    assert (again["contest"], again["spent_calls"]) == (report["contest"], 0)
    assert all("Recommended: cheap" in project.read(flag.partition("=")[2]) for flag in formats)
    assert "Recommended: cheap" in project.command("report", "run.json").expect(0).text

    for index in (1, 2):
        project.command("compare", *candidates, "--shard", f"{index}/2", f"--report={index}.json").expect(0)
    project.command("report", "1.json", "2.json", "--report", "run.json").expect(0)
    assert json.loads(project.read("run.json"))["contest"] == report["contest"]


def test_keeping_what_you_have_exits_0_and_the_gates_recordings_serve_today(compare, evals, server):
    evals.run(0, "--record")
    server.requests.clear()
    server.answer = models(cheap=[f"say {n}" for n in range(14)])

    text, report = compare(0, "--record", "--model", "cheap")

    assert (report["recommended"], text[:4]) == (None, "KEEP")
    assert {request["model"] for request in server.requests} == {"cheap"}


def test_the_cap_or_a_missing_sample_leaves_no_recommendation(compare, server):
    assert "agentroute compare --model cheap --margin 0.3 --record" in compare(3, "--model", "cheap")[0]
    assert server.requests == []

    assert compare(3, "--model", "cheap", "--record", "--max-spend", "0.07")[1]["recommended"] is None
    paid = len(server.requests)
    report = compare(0, "--model", "cheap", "--record")[1]
    assert report["recommended"] == "cheap"
    assert paid + report["spent_calls"] == sum(
        len(case["attempts"]) for suite in report["suites"] for case in suite["cases"]
    )


def test_a_candidate_that_fails_a_critical_check_is_ruled_out(compare, evals, server):
    evals.suite(cases="echoes(16)", checks="[checks.Critical(checks.Contains())]")
    server.answer = models(cheapest=["say 3"])

    text, report = compare(0, "--record", "--model", "cheapest", "--model", "cheap")

    assert report["recommended"] == "cheap"
    assert "cheapest is ruled out: it failed a Critical check in c3." in text


def test_variants_and_one_agents_model_are_candidates_in_workers_too(compare, evals, server):
    variants = "{'lean': agent.clone(model='cheapest')}"
    evals.suite(WORKFLOW, target="both", cases="echoes(8)", variants=variants)

    report = compare(0, "--record", "--model", "writer=cheap", "--variant", "lean", "--workers=2")[1]

    costs = {each["name"]: each["cost_per_case"] for each in report["contest"]["candidates"]}
    assert costs == pytest.approx({"writer=cheap": 0.005, "lean": 0.0005})
    assert report["recommended"] == "lean"
    assert list(standings(compare(0)[1])) == ["lean"]

    assert evals.run(0, "--model", "writer=cheap").figures["cost_per_case"] == 0.005


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "There is nothing to compare"),
        (["--variant", "terse"], "No suite has the variants terse"),
        (["--model", "=cheap"], "--model needs a name"),
        (["--model", "helpr=cheap", "--record"], "no agent of that name ran. Those that did: helper"),
        (["--model", "cheap", "--margin", "5"], "--margin"),
    ],
)
def test_bad_input_is_named(compare, evals, args, words):
    evals.suite()

    assert words in compare(2, *args)[0]


def test_a_slip_in_an_agents_name_is_refused_before_the_candidate_is_paid_for(compare, evals, server):
    evals.run(0, "--record")
    server.requests.clear()

    assert "no agent of that name ran" in compare(2, "--model", "helpr=cheap", "--record")[0]
    assert "Those that did: helper" in evals.run(2, "--model", "helpr=cheap", "--record").text
    assert server.requests == []


def test_an_agent_that_is_newer_than_the_recordings_can_be_swapped(evals, server):
    evals.suite()
    evals.run(0, "--record")
    evals.suite(WORKFLOW, target="both")

    evals.run(0, "--model", "writer=cheap", "--record")

    assert server.requests[-1]["model"] == "cheap"


def test_merged_shards_refuse_an_agent_that_never_ran(evals, project):
    evals.suite()
    for n in (1, 2):
        project.command("eval", "--record", "--model=helpr=cheap", f"--shard={n}/2", f"--report={n}.json")

    assert "no agent of that name ran" in project.command("report", "1.json", "2.json").expect(2).text


def test_with_no_candidate_named_the_suites_later_models_are(compare, evals, project, server):
    evals.suite(cases="echoes(8)", models="['m', 'cheap', 'unpriced']")
    server.answer = lambda request: say(last_text(request), cost=PRICES.get(request["model"]))

    text, report = compare(0, "--record", "--report", "r.md", "--report", "r.xml")

    assert (list(standings(report)), report["recommended"]) == (["cheap", "unpriced"], "cheap")
    for each in (" ".join(text.split()), project.read("r.md"), project.read("r.xml")):
        assert "unpriced cannot be recommended, as its cost or today's is unknown" in each


def test_shards_record_a_first_pass_of_every_candidate(compare, evals, project, server):
    evals.suite(cases="echoes(4)")
    for n in (1, 2):
        flags = ("--record", "--model=cheap", f"--shard={n}/2", f"--report={n}.json")
        project.command("compare", *flags).expect(0)

    assert Counter(request["model"] for request in server.requests) == {"m": 4, "cheap": 4}
    project.command("report", "1.json", "2.json", "--report", "r.xml").expect(3)
    assert "<error" in project.read("r.xml")


def test_it_forecasts_a_pass_of_the_candidates_before_it_pays(compare, evals, project, server):
    evals.run(0, "--record")
    candidates = ["--model", "cheap", "--model", "dear"]
    price = "32 calls, about $0.128 at today's prices"

    text, report = compare(3, *candidates)
    assert price in " ".join(text.split())
    assert (report["forecast_calls"], report["forecast_cost"]) == (32, 0.128)

    assert price in project.command("compare", *candidates, "--record", "--max-spend=0.001").expect(3).stderr
    compare(0, *candidates, "--record")
    assert "today's prices" not in compare(0, *candidates, "--record")[0]
