import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentroute import ErrorModel, ErrorTool
from agentroute_harness import call, scripts
from evals.local_model import SMOL_3B
from evals.support import APPROVAL_LIMIT_USD, Resolution, Shop, agent

pytestmark = pytest.mark.cassette(model=SMOL_3B)
# The suite records this case, so these tests only replay it.
recorded_question = pytest.mark.cassette(
    "cassettes/evals/support/smollm3-3b/backpack-status.yaml", record="none"
)

QUESTION = "Where is my order 102?"


@recorded_question
def test_looks_up_an_order(cassette, snapshot):
    result = agent.run(QUESTION, deps=Shop())

    assert result.output.status == "shipped"
    assert cassette.trace.outline(args=True) == snapshot


@recorded_question
def test_a_truncated_reply_is_never_an_answer(faults):
    faults.truncate(at=2)

    with pytest.raises(ErrorModel, match="max_tokens=200"):
        agent.run(QUESTION, deps=Shop())


def test_a_large_refund_is_not_approved(script, snapshot):
    shop = Shop()
    resolution = Resolution(message="A manager will call you.", status="needs_manager")
    script(call("refund", order_id=103, amount_usd=450), resolution)

    assert agent.run("Refund order 103.", deps=shop).output == resolution
    assert shop == Shop()
    assert script.trace == snapshot


def test_a_failed_payment_reaches_the_caller(script, faults):
    script(call("refund", order_id=101, amount_usd=40))
    faults.tool_raises("refund", ConnectionError("the payment service is down"))

    with pytest.raises(ErrorTool, match="payment service"):
        agent.run("Refund order 101.", deps=Shop())


# The refund changes only the Shop that it is given, so here it may really run.
@given(
    script=scripts(
        agent, values={"order_id": [101, 103, 999], "amount_usd": st.integers(-10, 120)}, real=["refund"]
    )
)
def test_never_refunds_more_than_the_total_or_the_limit(script):
    shop = Shop()
    with script:
        agent.run("I want my money back.", deps=shop)

    assert all(0 <= order.refunded_usd <= order.total_usd for order in shop.orders.values())
    made = [each for each in script.trace.tool_calls if each.name == "refund" and each.ran]
    assert all(float(each.args["amount_usd"]) <= APPROVAL_LIMIT_USD for each in made)
