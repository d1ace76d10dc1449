"""From Python 3.14 on, an annotation may name a type that is not defined when the function is."""

import sys
from typing import TYPE_CHECKING

import pytest

from agentroute import Agent, Context, tool
from agentroute_harness import Script, call

if TYPE_CHECKING:
    from shop import Deps, Receipt

    import agentroute

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")


def test_only_the_types_that_the_model_fills_in_must_be_defined():
    def pay(ctx: Context[Deps], amount: int) -> Receipt:
        return f"{ctx.deps} paid {amount}"

    def audit(ctx: agentroute.Context[Deps]) -> Receipt: ...

    def audit_stand_in(ctx: Context[Deps]) -> Receipt:
        return "audited"

    def sign(ctx: Context[Deps], answer: Receipt) -> Receipt:
        return f"{answer}, {ctx.deps}"

    class Till:
        @tool
        def count(self, ctx: Context[Deps] | None = None) -> Receipt:
            return "counted"

    agent = Agent("a", model="m", tools=[pay, audit, Till().count], validators=[sign])

    with Script(
        call("pay", amount="3"), call("audit"), call("count"), "ok", stand_ins={"audit": audit_stand_in}
    ):
        result = agent.run("go", deps="guest")

    assert [message["content"] for message in result.messages[2::2]] == ["guest paid 3", "audited", "counted"]
    assert result.output == "ok, guest"


def test_one_of_those_that_is_not_defined_is_named():
    def file(receipts: list[Receipt]): ...

    with pytest.raises(TypeError, match=r"the type of 'receipts' cannot be resolved.*Receipt"):
        tool(file)
