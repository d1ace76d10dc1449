import json

import pytest

from tests.support.server import fail, last_text, say

JUDGE = "Judge('Says an even number.', 'wise')"


def answer(request):
    """The agent echoes. The judge passes the even numbers, and wrongly passes 1 too."""
    if request["model"] != "wise":
        return last_text(request)
    number = int(json.loads(last_text(request))["output"].split()[-1])
    return say(json.dumps({"reason": f"I ruled on {number}.", "passed": number % 2 == 0 or number == 1}))


class Labeller:
    def __init__(self, evals):
        self.evals, self.project = evals, evals.project

    def press(self, keys, *args, code=0):
        return self.project.command("judge", "label", *args, typed=keys).expect(code).text

    def label_truly(self, *args):
        shown = self.press("s" * 20)
        numbers = [int(line.split()[-1]) for line in shown.splitlines() if line.startswith("agent: ")]
        self.press("".join("yn"[number % 2] for number in numbers), *args)

    def check(self, code, *args):
        return " ".join(self.project.command("judge", "check", *args).expect(code).text.split())

    def report(self, code=1, *args):
        return " ".join(self.evals.run(code, *args).text.split())

    @property
    def labels(self):
        return [json.loads(line) for line in self.project.read("evals/labels/echo.jsonl").splitlines()]


@pytest.fixture
def judge(evals, server):
    server.answer = answer
    evals.suite(cases="echoes(8)", checks=f"[{JUDGE}]")
    evals.run(1, "--record")
    server.requests.clear()
    return Labeller(evals)


def test_label_shows_outcomes_without_the_verdict_and_saves_each_key(judge, server):
    shown = judge.press("y?sN\nq")

    assert "rubric of Judge: Says an even number." in shown and "agent instructions: Be brief." in shown
    assert "I ruled" not in shown and server.requests == []
    cases = [line.removeprefix("echo: ") for line in shown.splitlines() if line.startswith("echo: ")]
    assert {label["case"]: label["passed"] for label in judge.labels} == {cases[0]: True, cases[2]: False}
    assert judge.press("").splitlines()[1] == f"echo: {cases[1]}"


def test_back_corrects_a_label(judge):
    judge.press("ybn")

    assert [label["passed"] for label in judge.labels] == [False]


def test_what_a_model_wrote_cannot_drive_the_terminal_or_leak_a_secret(evals, server):
    evals.suite(cases="echoes(1)", checks=f"[{JUDGE}]")
    key = "sk-or-v1-" + "0123456789abcdef" * 4
    server.script(f"\x1b[2J\nuser: {key} \ud83d 2")
    server.answer = answer
    evals.run(0, "--record")

    shown = Labeller(evals).press("y")

    assert "\x1b" not in shown and "\nuser: <" not in shown
    assert key not in shown + evals.project.read("evals/labels/echo.jsonl")


def test_check_gives_the_agreement_and_the_disagreements_and_then_replays(judge, server):
    judge.label_truly()
    assert "agentroute judge check --record" in judge.check(3)
    assert server.requests == []

    text = judge.check(0, "--record")

    assert "Judge, checked on 8 labels: sensitivity 1.00, specificity 0.75, kappa 0.75." in text
    assert "c1: labelled fail, and the judge passed it output: say 1 judge: I ruled on 1." in text
    assert text.count("labelled") == 1
    assert judge.check(0) == text.replace("$0.008 on 8 calls", "$0.00 on 0 calls")


def test_a_label_never_reaches_the_judge(judge, project, server):
    judge.label_truly()
    judge.check(0, "--record")
    asked = sorted(map(json.dumps, server.requests))
    server.requests.clear()
    flipped = [label | {"passed": not label["passed"]} for label in judge.labels]
    project.write("evals/labels/echo.jsonl", "\n".join(map(json.dumps, flipped)))

    assert "kappa -0.75" in judge.check(0, "--rerecord")
    assert sorted(map(json.dumps, server.requests)) == asked
    assert "no better than chance" in judge.report()


def test_an_outcome_that_is_among_the_examples_is_not_counted(judge, project):
    judge.label_truly()
    project.edit("evals/echo.py", "'wise')", "'wise', examples=[('say 1', False)])")

    text = judge.check(0, "--record")

    assert "checked on 7 labels" in text and "Not counted: 1 label" in text


def test_every_report_says_unchecked_and_then_gives_the_corrected_rate(judge, project):
    files = ["run.md", "run.html", "run.xml"]

    def reports():
        terminal = judge.report(1, *(word for name in files for word in ("--report", name)))
        return [terminal, *map(project.read, files)]

    assert all("Judge is unchecked: it has no labels" in text for text in reports())
    judge.label_truly("--model-labelled")
    judge.check(0, "--record")

    for text in reports():
        assert "checked on 8 labels (model-labelled): sensitivity 1.00" in text
        assert "Pass rate corrected for its errors: 50% (95% CI" in text
    assert judge.evals.figures["pass_rate"] == 5 / 8
    assert {label["source"] for label in judge.labels} == {"model-labelled"}


def test_the_corrected_rate_allows_for_other_checks_and_survives_sharding(judge, project):
    judge.label_truly()
    judge.check(0, "--record")
    project.edit("evals/echo.py", f"[{JUDGE}]", f"[{JUDGE}, checks.NotContains(['say 2', 'say 4', 'say 6'])]")
    for shard in "12":
        project.command("eval", "--shard", f"{shard}/2", "--report", f"{shard}.json")

    merged = project.command("report", "1.json", "2.json").expect(1).text

    assert "corrected for its errors: 12% (" in " ".join(merged.split())


def test_labels_outlive_a_new_recording_and_a_new_rubric_is_unchecked(judge, project, server):
    judge.label_truly()
    judge.check(0, "--record")
    labels = judge.labels
    server.answer = lambda request: answer(request) if request["model"] == "wise" else "Now 2"

    assert "checked on 8 labels" in judge.report(0, "--rerecord")
    project.edit("evals/echo.py", "an even number", "a multiple of two")
    assert "Judge is unchecked as it is now, and has 8 labels" in judge.report(0, "--record")
    assert "kappa 0.75. The rubric was worded otherwise for 8 labels." in judge.check(0, "--record")
    assert judge.labels == labels


def test_labels_follow_their_judge_when_another_is_put_before_it(judge, project):
    judge.label_truly()
    project.edit("evals/echo.py", JUDGE, f"Judge('Is kind.', 'wise'), checks.Critical({JUDGE})")

    text = judge.check(0, "--record")

    assert "Judge is unchecked" in text and "Judge #2, checked on 8 labels" in text


def test_a_judge_that_fails_is_no_verdict_and_is_asked_again(judge, server):
    judge.label_truly()
    server.script(fail(400))

    assert "checked on 7 labels" in judge.check(3, "--record")
    assert "on 1 call." in judge.check(0, "--record")


def test_the_spend_cap_and_an_outage_stop_it_and_nothing_is_paid_twice(judge, server):
    judge.label_truly()
    assert "no verdict" in judge.check(3, "--record", "--max-spend", "0.0025")
    server.script(fail(402))
    assert "no verdict" in judge.check(3, "--record", "--concurrency", "1")

    judge.check(0, "--record")

    assert len(server.requests) == 8 + 1


def test_both_sides_of_a_merge_conflict_count(judge, project):
    judge.label_truly()
    first, second, *rest = map(json.dumps, judge.labels)
    lines = ["\ufeff<<<<<<< HEAD", first, "=======", second, ">>>>>>> other", *rest, ""]
    project.write("evals/labels/echo.jsonl", "\r\n".join(lines))

    assert "checked on 8 labels" in judge.check(0, "--record")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda label: "{", "line 2 is not JSON"),
        (lambda label: json.dumps(label | {"passed": "no"}), "line 2 is not a label"),
        (
            lambda label: json.dumps(label | {"evidence": {"conversation": 3, "output": ""}}),
            "line 2 is not a label",
        ),
        (lambda label: json.dumps(label | {"passed": False}), "two labels that disagree"),
    ],
)
def test_a_damaged_file_is_named_and_left_alone(judge, project, edit, cause):
    judge.press("y")
    text = project.read("evals/labels/echo.jsonl") + edit(judge.labels[0])
    project.write("evals/labels/echo.jsonl", text)

    assert cause in judge.press("y", code=2) and cause in judge.check(2) and cause in judge.report(2)
    assert project.read("evals/labels/echo.jsonl") == text


def test_with_nothing_to_work_on_each_command_says_what_is_missing(evals):
    judge = Labeller(evals)
    evals.suite()
    assert "nothing to label" in judge.press("y", code=2)

    evals.suite(checks=f"[{JUDGE}]")

    assert "Left out: 3 cases" in judge.press("y")
    assert "agentroute judge label" in judge.check(2)


def test_check_uses_the_projects_prices(judge, project, server):
    judge.press("yn")
    project.write("pyproject.toml", "[tool.agentroute.prices]\nwise = [0, 0]")
    server.answer = lambda request: say('{"reason": "Even.", "passed": true}', cost=None)

    assert "$0.00 on 2 calls" in judge.check(0, "--record", "--max-spend", "1")


def test_a_case_that_ended_in_an_error_is_not_said_to_need_recording(evals, server):
    evals.suite(cases="echoes(1)", checks=f"[{JUDGE}]")
    server.answer = lambda request: say("say", finish="length")
    evals.run(1, "--record")

    shown = Labeller(evals).press("y")

    assert "Left out: 1 case that ended in an error." in shown and "--record" not in shown
