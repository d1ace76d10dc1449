"""What a dataset's columns mean: public shapes, `columns=`, a row's own checks, and its data."""

import json

import pytest

from agentroute import Agent
from agentroute_harness import checks
from agentroute_harness.evals.datasets import default_judge_model, load_cases
from agentroute_harness.evals.row_data import column_use

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]


@pytest.fixture
def case_of(project):
    def case_of(row, **options):
        (case,) = load_cases(project.write("a.jsonl", json.dumps(row)), **options)
        return case

    return case_of


@pytest.mark.parametrize(
    ("row", "given", "expected", "data"),
    [
        ({"question": "Q", "answer": "A"}, "Q", "A", {}),
        ({"input": "Q", "target": "A"}, "Q", "A", {}),
        ({"input": CHAT, "ideal": "A"}, CHAT, "A", {}),
        ({"problem": "Q", "solution": "S", "answer": "A"}, "Q", "A", {"solution": "S"}),
        ({"task_id": "t/1", "prompt": "Q", "canonical_solution": "A", "test": "T"}, "Q", "A", {"test": "T"}),
        ({"Question": "Q", "Level": 1, "Final answer": "A"}, "Q", "A", {"Level": 1}),
        ({"question_id": 81, "turns": ["a", "b"]}, ["a", "b"], None, {}),
        ({"text": "Q", "label": 0}, "Q", 0, {}),
        ({"question": "Q", "label": "hard"}, "Q", None, {"label": "hard"}),
        ({"inputs": {"q": "Q"}, "outputs": {"a": "A"}}, {"q": "Q"}, {"a": "A"}, {}),
        ({"question": "Q", "choices": ["x"], "answer": 0}, {"question": "Q", "choices": ["x"]}, 0, {}),
        ({"instruction": "I", "input": "", "output": "A"}, {"instruction": "I"}, "A", {}),
        ({"instruction": "I", "input": "Q", "expected": "A"}, "Q", "A", {"instruction": "I"}),
        ({"messages": [*CHAT, {"role": "assistant", "content": "A"}]}, CHAT, "A", {}),
        ({"messages": CHAT, "tools": [{"function": {}}]}, CHAT, None, {"tools": [{"function": {}}]}),
    ],
)
def test_well_known_shapes_load_as_they_are(case_of, row, given, expected, data):
    case = case_of(row)

    assert (case.input, case.expected, case.data, case.checks) == (given, expected, data, ())


def test_columns_names_the_files_own_headings(case_of, project):
    row = {"_id": "a", "vars": {"goal": "G"}, "input": "I", "Must not say": "x", "judge": "Ann"}
    columns = {"id": "_id", "input": "vars.goal", "not_contains": "must_not_say", "judge": None}
    case = case_of(row, columns=columns)
    assert (case.id, case.input, case.checks) == ("a", "G", (checks.NotContains(["x"]),))
    assert case.data == {"vars": {"goal": "G"}, "input": "I", "judge": "Ann"}

    assert case_of({"a": 1, "b": 2}, columns={"input": ["a", "b"]}).input == {"a": 1, "b": 2}

    sheet = project.write("a.csv", "Refunds, March\nScenario;Refund\nLate;12\n")
    (case,) = load_cases(sheet, {"input": "scenario"})
    assert (case.input, case.data["refund"]) == ("Late", "12")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"scenario": "input"}, "Each key is one of id, input"),
        ({"input": "goal"}, "there is no column 'goal'. The file has: scenario"),
        ({"input": "scenario.goal"}, "there is no column 'scenario.goal'"),
        ({"input": None}, "is the heading of a column"),
        (["scenario"], "columns is a dict"),
    ],
)
def test_a_slip_in_columns_is_named(case_of, columns, message):
    with pytest.raises(ValueError, match=message):
        case_of({"scenario": "x"}, columns=columns)


def test_a_cell_of_chat_messages_is_a_conversation(project):
    (case,) = load_cases(project.write("a.tsv", f"id\tinput\na\t{json.dumps(CHAT)}"))

    assert case.input == CHAT


@pytest.mark.parametrize(
    ("column", "cell", "made"),
    [
        ("contains", "8,000; Oslo\nNorway", [checks.Contains(["8,000", "Oslo", "Norway"])]),
        ("contains", 0, [checks.Contains(["0"])]),
        ("Not contains", '["a;b", 4]', [checks.NotContains(["a;b", "4"])]),
        ("must_not_contain", "8,000; voucher", [checks.NotContains(["8,000", "voucher"])]),
        ("not_contain", '["Sorry, no"]', [checks.NotContains(["Sorry, no"])]),
        ("Never called", "refund", [checks.NeverCalled("refund")]),
        ("matches", "[1]|a;b", [checks.Matches("[1]|a;b")]),
        ("matches", ["a", "b"], [checks.Matches("a"), checks.Matches("b")]),
        ("tools", "find, look-up -> refund", [checks.CalledTools("find", "look-up", "refund")]),
        ("tools", '["a", ["b", {"n": 1}]]', [checks.CalledTools("a", ("b", {"n": 1}))]),
        ("never_call", "refund.", [checks.NeverCalled("refund")]),
        ("Max turns", "3.0", [checks.MaxTurns(3)]),
        ("max_cost", "$0,02", [checks.MaxCost(0.02)]),
        ("max_cost", "1.25E+00", [checks.MaxCost(1.25)]),
        ("max_cost", 0.00001, [checks.MaxCost(0.00001)]),
        ("judge", "Polite; brief.", [checks.Judge("Polite; brief.", "vendor/judge")]),
        *(("tools", empty, []) for empty in ("", " ", None, [], "[]")),
    ],
)
def test_a_check_column_adds_its_check_to_the_row(case_of, column, cell, made):
    assert case_of({"input": "x", column: cell}, judge_model="vendor/judge").checks == tuple(made)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("matches", "(", "not a regular expression"),
        ("never_call", "refund order", "is not a tool's name"),
        ("tools", "n/a", "is not a tool's name"),
        ("max_turns", "2.5", "not a whole number"),
        ("max_turns", True, "not a number"),
        ("max_cost", "1,000", "thousands or decimals"),
        ("not_contains", "voucher, coupon", "one text or several. Write .* or voucher; coupon"),
        ("contains", {"a": 1}, "not a text"),
        ("judge", "Polite.", "the judge has no model"),
    ],
)
def test_a_cell_that_makes_no_check_is_an_error(case_of, column, cell, message):
    with pytest.raises(ValueError, match=f"a.jsonl, line 1: in the column '{column}', .*{message}"):
        case_of({"input": "x", column: cell})


def test_a_rows_judge_takes_its_own_model_or_the_suites_judges_or_the_agents(case_of):
    agent = Agent("clerk", model="vendor/agent")
    row = {"input": "x", "judge": "Polite.", "judge_model": "vendor/own"}

    assert case_of(row, judge_model="vendor/other").checks[0].model == "vendor/own"
    assert default_judge_model([checks.Critical(checks.Judge("x", "vendor/judge"))], agent) == "vendor/judge"
    assert [model.name for model in default_judge_model([len], agent)] == ["vendor/agent"]


def test_a_rows_checks_and_data_decide_its_case(project, server):
    rows = ["id,scenario,contains,never_call,word", "a,hello,hello,,hello", "b,hello,bye,,hello"]
    project.write("evals/cases.csv", "\n".join([*rows, "c,hello,,,bye", "d,hello,,Refund,hello"]))
    project.write(
        "evals/desk.py",
        """
        from agentroute import Agent
        from agentroute_harness import Suite

        def refund() -> None:
            "Pay it back."

        suite = Suite(
            "desk",
            target=Agent("clerk", model="vendor/model", tools=[refund]),
            cases="cases.csv",
            columns={"input": "scenario"},
            checks=[lambda outcome: outcome.case.data["word"] in outcome.text],
        )
        """,
    )
    project.command("eval", "--record", "--report", "run.json")

    a, b, c, d = json.loads(project.read("run.json"))["suites"][0]["cases"]
    assert [case["decision"] for case in (a, b, c)] == ["passed", "failed", "failed"]
    assert "Did you mean 'refund'?" in d["reason"]


def test_a_column_is_unread_until_something_looks_at_it(project):
    (case,) = load_cases(project.write("a.csv", "input,Order ID,notes,blank,# own\na,12,later,,x\n"))

    assert case.data.get("order_id") == "12"
    assert column_use(case.data) == {"Order ID": True, "notes": False}
    with pytest.raises(KeyError, match="It has: Order ID, notes"):
        case.data["refund"]
    assert "{notes}".format(**case.data) == "later"
    assert all(column_use(case.data).values())


@pytest.mark.parametrize("flags", [(), ("--workers", "2")])
def test_every_report_names_the_columns_that_nothing_read(project, flags):
    project.write("evals/cases.csv", "input,word,must_not_say,<b>owner\na,a,,Ann\nb,b,sorry,Ann\n")
    project.write(
        "evals/desk.py",
        """
        from agentroute_harness import Suite

        checks = [lambda outcome: outcome.case.data["word"] == outcome.text]
        suite = Suite("desk", target=str, cases="cases.csv", checks=checks)
        """,
    )
    names = ["run.md", "run.xml", "run.html"]
    reports = [f"--report={name}" for name in (*names, "run.json")]
    finished = project.command("eval", *flags, *reports).expect(0)

    assert json.loads(project.read("run.json"))["suites"][0]["unused_columns"] == ["<b>owner", "must_not_say"]
    for text in (finished.stdout, project.command("report", "run.json").stdout, *map(project.read, names)):
        assert "NOT CHECKED in desk: no check reads must_not_say" in text
        assert "Unused columns in desk: " in text
    assert "<b>owner" not in project.read("run.html")


@pytest.mark.parametrize(("check", "failing"), [("NotContains", "both"), ("Contains", "neither")])
def test_an_expected_value_in_a_table_may_be_a_json_list(evals, project, check, failing):
    rows = [
        "id\tinput\texpected",
        'both\tcoupon or voucher\t["voucher", "coupon"]',
        'neither\tno\t["coupon"]',
    ]
    project.write("evals/a.tsv", "\n".join(rows))
    evals.suite(target="str", cases="'a.tsv'", checks=f"[checks.{check}()]")

    assert evals.run(1).findings == {"failing": [failing]}


def test_a_rows_limit_does_not_stand_in_for_a_check_on_its_expected_value(evals, project):
    project.write("evals/a.csv", "input,expected,max_turns\nCapital of Norway?,Oslo,3")
    evals.suite(cases="'a.csv'", checks="[]")

    assert "no check to compare it" in evals.run(2, "--record").text
