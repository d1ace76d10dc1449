"""A replay does not run a recorded tool, so no check may rely on what that tool changed in the deps."""

import pytest

from tests.support.server import call

SHOP = """
    from dataclasses import asdict, dataclass, field
    from agentroute import Context, recorded, tool

    @dataclass(slots=True)
    class Shop:
        refunded: list = field(default_factory=list)
        balance: int = 40

    @tool(recorded=True)
    def refund(ctx: Context) -> str:
        "Refund."
        ctx.deps.refunded.append(12)
        return "ok"

    @recorded
    def pay_back(refunded):
        refunded.append(12)

    def refund_inside(ctx: Context) -> None:
        "Refund."
        pay_back(ctx.deps.refunded)

    clerk = Agent("clerk", model="m", tools=[refund, refund_inside])
"""


@pytest.fixture(params=["refund", "refund_inside"])
def refunding(request, server):
    server.answer = lambda asked: call(request.param) if asked["messages"][-1]["role"] == "user" else "Done."


@pytest.mark.parametrize(
    "reading",
    [
        "not outcome.deps.refunded",
        "outcome.deps.refunded is not None",
        "'12' not in str(outcome.deps)",
        "asdict(outcome.deps)",
        "vars(outcome.deps)",
    ],
)
def test_a_check_of_a_changed_field_has_no_verdict(evals, refunding, reading):
    evals.suite(SHOP, target="clerk", deps="lambda case: Shop()", checks=f"[lambda outcome: {reading}]")

    for flags in (["--record"], []):
        assert "deps.refunded changed while" in evals.run(3, *flags).cases["c0"]["reason"]


def test_the_other_fields_can_be_checked(evals, refunding):
    checks = "[lambda outcome: outcome.deps.balance == 40]"
    evals.suite(SHOP, target="clerk", deps="lambda case: Shop()", checks=checks)

    evals.run(0, "--record")
    evals.run(0)


def test_a_key_that_is_deleted_is_a_change(evals, server):
    setup = """
        from agentroute import Context, tool

        @tool(recorded=True)
        def cancel(ctx: Context) -> str:
            "Cancel."
            del ctx.deps["order"]
            return "ok"

        clerk = Agent("clerk", model="m", tools=[cancel])
    """
    server.answer = lambda asked: call("cancel") if asked["messages"][-1]["role"] == "user" else "Done."
    checks = "[lambda outcome: 'order' in outcome.deps]"
    evals.suite(setup, target="clerk", deps="lambda case: {'order': 1}", checks=checks)

    for flags in (["--record"], []):
        assert "deps.order changed while cancel" in evals.run(3, *flags).cases["c0"]["reason"]


@pytest.mark.parametrize(
    ("thing", "change"),
    [
        ("Order()", "thing.is_refunded = True"),
        ("types.SimpleNamespace()", "thing.is_refunded = True"),
        ("mock.Mock()", "thing.send('Refunded')"),
        ("queue.Queue()", "thing.put(12)"),
        ("io.StringIO()", "thing.write('Refunded')"),
        ("bytearray()", "thing.append(12)"),
    ],
)
def test_a_change_to_any_usual_stand_in_leaves_no_verdict(evals, server, thing, change):
    setup = f"""
        import io, queue, types
        from unittest import mock
        from agentroute import Context, tool

        class Order:
            is_refunded = False

        @tool(recorded=True)
        def refund(ctx: Context) -> str:
            "Refund."
            thing = ctx.deps["thing"]
            {change}
            return "ok"

        clerk = Agent("clerk", model="m", tools=[refund])
    """
    server.answer = lambda asked: call("refund") if asked["messages"][-1]["role"] == "user" else "Done."
    checks = "[lambda outcome: outcome.deps['thing'] is not None]"
    evals.suite(setup, target="clerk", deps=f"lambda case: {{'thing': {thing}}}", checks=checks)

    assert "deps.thing changed while" in evals.run(3, "--record").cases["c0"]["reason"]
