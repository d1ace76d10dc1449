"""`agentroute cassette diff`."""

import json
from contextlib import suppress

import pytest

from agentroute import Agent, ErrorAgent, tool
from agentroute_harness import use_cassette
from tests.support.git import commit, git
from tests.support.server import call, say

LONG = "".join(f"Rule {number}: be kind to customer {number}.\n" for number in range(100))
DOUBLE = tool(lambda n: n * 2, name="double")
REFUND = tool(lambda amount: "done", name="refund")


@pytest.fixture
def record(project, server):
    def record(name, *answers, prompt="Twice 2?", **options):
        server.script(*answers)
        agent = Agent(
            "helper", **{"model": "m", "instructions": "Be brief.", "tools": [DOUBLE, REFUND]} | options
        )
        with use_cassette(project.root / "cassettes" / name, record="all"), suppress(ErrorAgent):
            agent.run(prompt)

    return record


@pytest.fixture
def diff(project):
    return lambda *args: project.command("cassette", "diff", *args).expect(0).stdout


def test_diff_of_two_files(record, diff):
    record("a.yaml", "4")
    record("b.yaml", call("double", n=2), "4", instructions="Be careful.")

    assert diff("cassettes/a.yaml", "cassettes/b.yaml").splitlines() == [
        "1 cassette changed: turns 1 → 2, cost $0.001 → $0.002 (+100%)",
        "",
        "helper: the instructions changed:",
        "    Be [-brief-]{+careful+}.",
        "      1  now calls double: double(n=2)",
        "",
        "cassettes/a.yaml → cassettes/b.yaml",
        "  turns 1 → 2, cost $0.001 → $0.002 (+100%)",
        "   helper",
        "     user: Twice 2?",
        "  +  call: double(n=2)",
        "  +  result: 4",
        "     model: 4",
    ]


def test_one_edit_on_150_cases_is_grouped_by_behaviour(project, record, diff):
    for case in range(150):
        record(f"{case:03}.yaml", *[call("refund", amount=50)] * (case < 10), "Done.", instructions=LONG)
    commit(project)
    edited = LONG.replace("customer 70.", "customer 70. Refund gladly.")
    for case in range(150):
        calls = [call("refund", amount=500)] * (case < 3) + [call("double", n=case)] * (case >= 130)
        calls += [call("refund", amount=50)] * (3 <= case < 8)
        record(f"{case:03}.yaml", *calls, "Done." if case == 50 else "All done.", instructions=edited)
    project.command("cassette", "prune").expect(0)  # The old prompt is now only in git.

    assert diff().splitlines() == [
        "150 cassettes changed: turns 160 → 178, cost $0.16 → $0.178 (+11%)",
        "",
        "helper: the instructions changed:",
        "    …kind to customer 70{+. Refund gladly+}.\\nRule 71: be…",
        "     20  now calls double, such as double(n=130)",
        "         in cassettes/130.yaml, 131.yaml, 132.yaml and 17 more",
        "      2  no longer calls refund, such as refund(amount=50)",
        "         in cassettes/008.yaml, 009.yaml",
        "      3  calls refund with another amount, such as 50 → 500",
        "         in cassettes/000.yaml, 001.yaml, 002.yaml",
        "    124  only the wording changed",
        "      1  says and does the same",
        "Pass --full to see each conversation.",
    ]
    assert diff("--full").count("+  model: All done.") == 149


def test_many_edits_and_many_changes_still_fit_in_60_lines(project, record, diff):
    for case in range(40):
        record(f"{case}.yaml", "Done.")
    commit(project)
    for case in range(40):
        calls = [call(f"tool_{case}_{n}") for n in range(2)]
        record(
            f"{case}.yaml", *calls, "Done.", instructions=f"Be {case % 8}.", settings={"seed": 1}, model="n"
        )
    record("new.yaml", "Done.", prompt="New")

    lines = diff().splitlines()

    assert len(lines) <= 60
    assert "3 other edits changed 15 cassettes." in lines
    assert any("other changes of behaviour" in line for line in lines)


def answer(**fields):
    return json.dumps(fields)


@pytest.mark.parametrize(
    ("before", "after", "options", "expected"),
    [
        (["4"], [call("double", n=2)] * 2, {"max_turns": 2, "tools": [DOUBLE]}, "no longer offered refund"),
        (["4"], [say("4", finish="length")], {}, "now ends in "),
        (["It is 4."], ["That is 5."], {}, "the answer has other numbers"),
        ([answer(ok=True, why="a b c d")], [answer(ok=False, why="d c b a")], {}, "another ok: true → false"),
        ([answer(ok=True, why="a b c d")], [answer(ok=True, why="d c b a")], {}, "only the wording changed"),
        (["4"], ["4"], {"model": "n"}, "helper: the model changed from m to n"),
        (["4"], ["4"], {"prompt": "Thrice 2?"}, "the prompt changed:\n    [-Twice-]{+Thrice+} 2?"),
        (
            [call("double", n=2), "4"],
            [call("double", n=2), "6"],
            {"tools": [tool(lambda n: n * 3, name="double"), REFUND]},
            "helper: the result of double changed:\n    [-4-]{+6+}",
        ),
        (
            [call("double", n=2), call("refund", amount=4), "ok"],
            [call("refund", amount=4), call("double", n=2), "ok"],
            {},
            "calls the same tools in another order",
        ),
    ],
)
def test_each_kind_of_change_is_named(record, diff, before, after, options, expected):
    record("a.yaml", *before)
    record("b.yaml", *after, *["4"] * ("max_turns" in options), **options)

    assert expected in diff("cassettes/a.yaml", "cassettes/b.yaml")


def test_diff_against_a_revision(project, record):
    for name in ("changed", "noise", "gone", "same"):
        record(f"{name} [1].yaml", "4")
    commit(project)
    assert project.command("cassette", "diff").expect(0).stdout == "0 cassettes changed.\n"
    record("changed [1].yaml", "four")
    record("noise [1].yaml", say("4", cost=0.002))
    record("new.yaml", "4", prompt="Half of 8?")
    (project.root / "cassettes/gone [1].yaml").unlink()

    output = project.command("cassette", "diff", "HEAD").expect(0).stdout

    assert "  -  model: 4\n  +  model: four\n" in output
    assert "gone [1].yaml (deleted)" in output
    assert "new.yaml (new)" in output
    assert "(+100%)\n  The agent says and does the same." in output
    assert output.startswith("4 cassettes changed: turns 3 → 3, cost $0.003 → $0.004 (+33%)\n")
    assert (
        "noise"
        not in project.command("cassette", "diff", "cassettes/changed [1].yaml", "--rev", "HEAD").stdout
    )
    assert "nor a revision" in project.command("cassette", "diff", "--rev", "--output=x").expect(2).text
    assert "does not exist" in project.command("cassette", "diff", "cassettes/typo.yaml").expect(2).text


def test_diff_follows_a_rename_staged_or_not_and_recorded_again_or_not(project, record):
    for name in "abc":
        record(f"{name}.yaml", "4", prompt=name)
    commit(project)
    git(project, "mv", "cassettes/a.yaml", "cassettes/z.yaml")
    (project.root / "cassettes/b.yaml").rename(project.root / "cassettes/y.yaml")
    (project.root / "cassettes/c.yaml").unlink()
    record("x.yaml", "four", prompt="c")

    output = project.command("cassette", "diff").expect(0).stdout

    assert [line for line in output.splitlines() if line.startswith("cassettes/")] == [
        f"cassettes/{old}.yaml → cassettes/{new}.yaml" for old, new in ("cx", "by", "az")
    ]
    assert output.count("says and does the same") == 2
    assert "  -  model: 4\n  +  model: four\n" in output
    assert "3 cassettes changed: turns 3 → 3" in output


def test_the_gates_further_samples_are_no_rise_in_cost(project, record, diff):
    record("a.yaml", call("double", n=2), "4")
    commit(project)
    for name in ("a.yaml", "a+extra1.yaml", "a+extra2.yaml"):
        record(name, "5", instructions="Guess.")

    assert diff().startswith("3 cassettes changed: turns 2 → 1, cost $0.002 → $0.001 (-50%)")


def test_a_change_of_cost_that_rounds_to_nothing_has_no_percentage(record, diff):
    record("a.yaml", say("4", cost=0.1))
    record("b.yaml", say("4", cost=0.0999))

    assert "%" not in diff("cassettes/a.yaml", "cassettes/b.yaml")
