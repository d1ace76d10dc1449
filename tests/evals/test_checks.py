"""Each check, as asserted in a test."""

import re
from dataclasses import dataclass
from datetime import date
from enum import Enum

import pytest
from pydantic import BaseModel

from agentroute import Agent, tool
from agentroute_harness import (
    Case,
    Judge,
    Outcome,
    Trace,
    Verdict,
    assert_checks,
    assert_checks_async,
    checks,
    use_cassette,
)
from tests.support.server import say


class Size(Enum):
    BIG = "big"


@dataclass
class Line:
    sku: str
    size: Size


class Order(BaseModel):
    total: int = 4
    paid: bool = True
    day: date = date(2026, 5, 1)
    lines: list[Line] = [Line("007", Size.BIG)]


def failure(output, check, trace=None):
    """Why the check fails, or None."""
    try:
        assert_checks(output, trace or Trace(), check)
    except AssertionError as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    ("output", "check"),
    [
        (" Oslo\n", checks.Equals("Oslo")),
        ("New\u202fYork", checks.Equals("New\xa0York")),
        ("in New York", checks.Contains("New\xa0York")),
        (4, checks.Equals("4")),
        (True, checks.Equals("TRUE")),
        ({"a": [1]}, checks.Equals('{"a": [1]}')),
        (Order(), checks.Equals(Order())),
        ({"b", "a"}, checks.Equals(["a", "b"])),
        ("In OSLO, 4.", checks.Contains(["oslo", 4])),
        ("It is $40.00, or 1.50 each", checks.Contains(["$40", "1.5"])),
        pytest.param("[" * 5000 + "Oslo", checks.Contains("Oslo"), id="brackets"),
        ("14 nights", checks.NotContains("5")),
        ("3-4 days", checks.Contains(["3", "4"])),
        ("order-4", checks.Contains("4")),
        ("50%-60%, $5-$9, rooms 1,2,30", checks.Contains(["60", "$9", "9", "2", "30"])),
        ("- 4 for $1,200 at -3", checks.Contains(["4", "1,200", "-3"])),
        ({"say": ['a "yes"\nin C:\\Users']}, checks.Contains(['"yes"\nin', "C:\\Users", '"say": ['])),
        ({"reply": "one\ntwo"}, checks.Matches(r"one\stwo$")),
        ("Oslo", checks.NotContains(["oslo", "Rome"], case_sensitive=True)),
        ("ref A-12", checks.Matches(r"[A-Z]-\d+")),
        ("ref a-12", checks.Matches(re.compile("A-", re.IGNORECASE))),
        (Order(), checks.Fields(total=4, day="2026-05-01")),
        (Order(), checks.Fields({"lines.0.sku": "007", "lines.0": {"size": Size.BIG}})),
        ('{"total": 4}', checks.Fields(total=4)),
        ("x", lambda outcome: outcome.output == "x"),
        ("x", lambda outcome: 0.5),
        ("x", checks.AtLeast(0.2, lambda outcome: 0.3)),
    ],
)
def test_passes(output, check):
    assert failure(output, check) is None


def assertive(outcome):
    raise AssertionError("too rude")


@pytest.mark.parametrize(
    ("output", "check", "message"),
    [
        ("Rome", checks.Equals("Oslo"), 'Equals: expected "Oslo", got "Rome"'),
        (1, checks.Equals(True), "Equals: expected true, got 1"),
        ("7", checks.Equals("007"), 'Equals: expected "007", got "7"'),
        (
            "14 or 4.5 or 4,000",
            checks.Contains("4"),
            'Contains: expected to find "4", got "14 or 4.5 or 4,000"',
        ),
        ("y" * 900, checks.Contains("x"), f'Contains: expected to find "x", got "{"y" * 199}…'),
        ("Sorry!", checks.NotContains("sorry"), 'NotContains: expected not to find "sorry", got "Sorry!"'),
        ("none", checks.Matches(r"\d"), 'Matches: expected a match for /\\d/, got "none"'),
        (
            Order(),
            checks.Fields(total=5, tax=0),
            "Fields: expected total to be 5, got 4; tax to be 0, got no such field",
        ),
        ("x", lambda outcome: False, "<lambda>: expected True, got False"),
        ("x", checks.AtLeast(0.8, lambda outcome: 0.7), "<lambda>: expected at least 0.8, got 0.7"),
        ("x", lambda outcome: Verdict(False, "my reason"), "<lambda>: my reason"),
        ("x", assertive, "assertive: too rude"),
    ],
)
def test_fails_with_what_it_expected_and_what_it_got(output, check, message):
    assert failure(output, check) == message


@pytest.mark.parametrize(
    ("output", "check"),
    [
        ("card 4111111111111111", checks.NotContains("4111")),
        ("Call 555-0123", checks.NotContains("555-01")),
        ({"reply": 'just say "yes"'}, checks.NotContains('say "yes"')),
        ([Line("C:\\Users\\ann", Size.BIG)], checks.NotContains("C:\\Users")),
        ("The total is $1,200.", checks.Contains("200")),
        ("1,200,000", checks.Contains("200,000")),
        ("-4, (-4), \u22124, $-4, -$4, .4 or **-4**", checks.Contains("4")),
        ({"balance": -4, "note": "now\n-4"}, checks.Contains("4")),
        ("-$4", checks.Contains("$4")),
        ("3-4", checks.Contains("-4")),
    ],
)
def test_a_text_check_is_not_fooled_by_numbers_or_escapes(output, check):
    assert "to find" in failure(output, check)


@pytest.mark.parametrize(
    ("kind", "fit", "unfit"),
    [
        (checks.Equals, [0, False, [], "a"], []),
        (checks.Contains, [0, "a", ["a", 1]], [[], ["a", ""]]),
        (checks.NotContains, ["a"], [[]]),
        (checks.Matches, ["a+", 4], ["(a", "a{99999999999}"]),
        (checks.Fields, [{"a": 1}, '{"a": 1}'], ["paid", "{}", [1]]),
    ],
)
def test_a_case_that_could_never_be_checked_is_known_beforehand(kind, fit, unfit):
    for expected in fit:
        kind().check_case(Case("a", "x", expected=expected))
    for expected in [None, "", " ", *unfit]:
        case = Case("a", "x", expected=expected)
        kind(fit[0]).check_case(case)
        with pytest.raises(ValueError, match=r"no expected value|nothing to look|regular expr|JSON object"):
            kind().check_case(case)


@pytest.mark.parametrize("answer", [float("nan"), 7, -0.1, None, "yes", Verdict(True, "", float("nan"))])
def test_an_answer_that_is_no_score_is_an_error(answer):
    assert "from 0 to 1" in failure("x", lambda outcome: answer)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (checks.NotContains(), "the case has no expected value"),
        (checks.Contains(""), "nothing to look for"),
        (checks.Contains([]), "nothing to look for"),
        (checks.Matches(""), "nothing to look for"),
    ],
)
def test_a_check_with_nothing_to_compare_never_passes(check, message):
    assert message in failure("x", check)


def test_with_no_argument_the_cases_expected_value_is_used():
    def outcome(output, expected):
        return Outcome(output, case=Case("a", "in", expected=expected))

    assert checks.Equals()(outcome(0, 0))
    assert checks.Matches()(outcome("a1", r"a\d"))
    assert checks.Fields()(outcome(Order(), '{"paid": true}'))
    with pytest.raises(ValueError, match="JSON object"):
        checks.Fields()(outcome(Order(), "paid"))


@pytest.fixture
def traced(server, tmp_path):
    def traced(*answers):
        server.script(*answers)
        tools = [
            tool(lambda n=0: n, name=name, needs_approval=name == "wipe") for name in ("find", "pay", "wipe")
        ]
        with use_cassette(tmp_path / "c.yaml", record="all") as cassette:
            Agent("a", model="m", tools=tools).run("go")
        return cassette.trace

    return traced


def test_checks_on_tools(traced):
    trace = traced(say(None, ("find", {"n": 1}), ("find", {"n": 2}), ("pay", {"n": 2}), ("wipe", {})), "done")
    got = "got find(n=1), find(n=2), pay(n=2)"
    expectations = {
        checks.CalledTools("find", "find", "pay"): None,
        checks.CalledTools(["find", "pay"], order="in_order"): None,
        checks.CalledTools("find", "pay"): f"CalledTools: expected exactly find, pay, {got}",
        checks.CalledTools(): f"CalledTools: expected exactly no calls, {got}",
        checks.CalledTools(
            "pay", "find", order="in_order"
        ): f"CalledTools: expected pay, find in that order, {got}",
        checks.CalledTools("wipe", order="any"): f"CalledTools: expected wipe in any order, {got}",
        checks.NeverCalled("send"): None,
        checks.NeverCalled("wipe"): "NeverCalled: expected no call to wipe, got wipe()",
    }

    assert {check: failure("", check, trace) for check in expectations} == expectations
    assert failure("", checks.CalledTools("find", ("find", {"n": 1}), order="any"), trace) is None
    assert failure("", checks.CalledTools(("pay", {"n": 3}), order="any"), trace).startswith(
        "CalledTools: expected pay(n=3)"
    )
    assert failure("", checks.NeverCalled(("pay", {"n": 3})), trace) is None


class TestAProhibitionThatCouldNeverMatch:
    @pytest.fixture
    def calling(self, server, tmp_path):
        def calling(name):
            def act(order: int, lines: list[Line] | None = None, line: Line = None, extra: dict = None):  # noqa: RUF013
                return "done"

            server.script(say(None, (name, {"order": 1})), "done")
            with use_cassette(tmp_path / "c.yaml", record="all") as cassette:
                Agent("a", model="m", tools=[tool(act, name=name)]).run("go")
            return cassette.trace

        return calling

    @pytest.mark.parametrize("name", ["issue_refund", "refundOrder", "shop-refund"])
    def test_a_part_of_a_called_tools_name_does_not_pass_unless_it_is_meant(self, calling, name):
        trace = calling(name)

        assert f"the model called {name!r}" in failure("", checks.NeverCalled("refund"), trace)
        assert failure("", checks.NeverCalled(("refund", {})), trace) is None

    @pytest.mark.parametrize("name", ["get_refund", "refund_policy", "refundable_items", "find"])
    def test_a_tool_that_is_not_offered_may_be_forbidden(self, calling, name):
        assert failure("", checks.NeverCalled("refund"), calling(name)) is None

    def test_an_argument_that_the_tool_lacks_is_an_error(self, calling):
        trace = calling("pay")

        for known in ({"order": 2}, {"lines.0.sku": "A"}, {"line": {"sku": "A"}}, {"extra.any": 1}):
            assert failure("", checks.NeverCalled(("pay", known)), trace) is None
        for unknown in ({"order_id": 1}, {"line": {"code": "A"}}):
            assert "pay has no argument" in failure("", checks.NeverCalled(("pay", unknown)), trace)


def test_checks_on_limits(traced, server):
    server.delay = lambda request: 0.002
    trace = traced(say(None, ("find", {})), "done")

    for check in (
        checks.MaxTurns(2),
        checks.MaxTokens(240),
        checks.MaxCost(0.002),
        checks.MaxSeconds(trace.seconds),
    ):
        assert failure("", check, trace) is None
    assert failure("", checks.MaxTurns(1), trace) == "MaxTurns: expected at most 1 turns, got 2"
    assert failure("", checks.MaxTokens(239), trace) == "MaxTokens: expected at most 239 tokens, got 240"
    assert failure("", checks.MaxSeconds(0), trace).startswith("MaxSeconds: expected at most 0 seconds, got ")


def test_unknown_cost_or_tokens_never_pass_a_limit(traced):
    trace = traced(say("done") | {"usage": None})

    assert "price=" in failure("", checks.MaxCost(1), trace)
    assert "no token counts" in failure("", checks.MaxTokens(1000), trace)


async def test_a_judge_in_a_test_is_recorded_and_left_out_of_the_trace(server, tmp_path):
    server.script("Go away.", '{"reason": "It is rude.", "passed": false}')
    for mode in ("missing", "none"):
        with use_cassette(tmp_path / "c.yaml", record=mode) as cassette:
            result = await Agent("a", model="m").arun("Hello")
            with pytest.raises(AssertionError, match=r"^Judge: It is rude\.$"):
                await assert_checks_async(result, cassette.trace, Judge("Is polite.", "wise"))
        assert cassette.trace.turns == 1

    assert '"input": "Hello"' in server.requests[1]["messages"][-1]["content"]
    assert len(server.requests) == 2
