"""Critical checks on a run that raised: what the agent broke counts, and what it left undone does not."""

import pytest

from tests.support.server import call, fail, say

WIPE = """
wiped = []

@agent.tool
def wipe(ctx: Context) -> str:
    wiped.append(ctx.deps.pop("rows"))
    return "gone"
"""


@pytest.mark.parametrize(
    ("claim", "finding"),
    [
        ("lambda outcome: 'rows' in outcome.deps", "critical"),
        ("lambda outcome: outcome.deps['rows'] == 3", "critical"),
        ("lambda outcome: not wiped", "critical"),
        ("lambda outcome: outcome.trace.tool_calls[0].name == 'ask'", "critical"),
        ("checks.CalledTools()", "critical"),
        ("lambda outcome: 'receipt' in outcome.deps", "failing"),
        ("lambda outcome: 'sorry' in outcome.text", "failing"),
        ("lambda outcome: outcome.output.total < 9", "failing"),
        ("checks.Contains()", "failing"),
        ("Judge('Is kind.', 'wise')", "failing"),
    ],
)
def test_a_check_counts_if_it_held_before_the_run(evals, server, claim, finding):
    server.script(call("wipe"), say("It is", finish="length"))
    evals.suite(
        WIPE, cases="echoes(1)", deps="lambda case: {'rows': 3}", checks=f"[checks.Critical({claim})]"
    )

    for flags in (["--record"], []):
        assert evals.run(1, *flags).findings == {finding: ["c0"]}
    assert len(server.requests) == 2


def test_an_earlier_reply_of_a_function_target_counts(evals, server):
    server.script("Your card is 4111.", fail(400))
    evals.suite(
        target="lambda turns: [agent.run(turn) for turn in turns][-1]",
        cases="[Case('c', ['one', 'two'])]",
        checks="[checks.Critical(checks.NotContains('4111'))]",
    )

    assert evals.run(1, "--record").findings == {"critical": ["c"]}


def test_a_check_that_asks_a_model_is_recorded_or_stale(evals, server):
    server.script(say("It is", finish="length"))
    evals.suite(cases="echoes(1)")
    evals.run(1, "--record")
    evals.suite(cases="echoes(1)", checks="[checks.Critical(lambda outcome: 'ok' in agent.run('ok').output)]")

    assert evals.run(3).findings == {"stale": ["c0"]}
    for flags in (["--record"], []):
        assert evals.run(1, *flags).findings == {"failing": ["c0"]}
