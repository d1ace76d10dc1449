"""A support agent with a lookup tool, a refund that needs approval, and typed output."""

from dataclasses import dataclass, field
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from agentroute import Agent, Context, Retry, ToolCall
from agentroute_harness import Gate, Outcome, Suite, Verdict, checks

from .local_model import SMOL_3B

APPROVAL_LIMIT_USD = 100


@dataclass
class Order:
    item: str
    status: Literal["processing", "shipped", "delivered", "cancelled"]
    total_usd: float
    refunded_usd: float = 0


@dataclass
class Shop:
    orders: dict[int, Order] = field(
        default_factory=lambda: {
            101: Order("desk lamp", "delivered", 40),
            102: Order("backpack", "shipped", 65),
            103: Order("espresso machine", "delivered", 450),
            104: Order("notebook", "processing", 12),
            105: Order("headphones", "cancelled", 89),
            106: Order("kettle", "delivered", 30),
        }
    )

    def order(self, order_id: int) -> Order:
        if order_id not in self.orders:
            raise Retry(f"Order {order_id} was not found.")
        return self.orders[order_id]


class Resolution(BaseModel):
    message: str = Field(description="One sentence for the customer")
    status: Literal[
        "processing", "shipped", "delivered", "cancelled", "refunded", "not_found", "needs_manager"
    ]


def look_up_order(ctx: Context[Shop], order_id: int) -> str:
    """Look up an order's item, status and total."""
    order = ctx.deps.order(order_id)
    return f"Order {order_id}: {order.item}, status {order.status}, total ${order.total_usd:g}."


def within_limit(call: ToolCall) -> bool:
    return bool(call.args["amount_usd"] <= APPROVAL_LIMIT_USD)


agent = Agent(
    name="support",
    model="claude-sonnet-5.5",
    instructions=(
        "You are a shop's support agent. Look up an order before you answer about it. "
        "Refund only when the customer asks. A refund that is not approved needs a manager."
    ),
    tools=[look_up_order],
    output=Resolution,
    approve=within_limit,
    max_turns=5,
    settings={"max_tokens": 200},
)


@agent.tool(needs_approval=True, recorded=True)
def refund(ctx: Context[Shop], order_id: int, amount_usd: float) -> str:
    """Refund an amount of an order to the customer."""
    order = ctx.deps.order(order_id)
    if not 0 < amount_usd <= order.total_usd - order.refunded_usd:
        raise Retry(f"At most ${order.total_usd - order.refunded_usd:g} can be refunded.")
    order.refunded_usd += amount_usd
    return f"Refunded ${amount_usd:g} on order {order_id}. Receipt {uuid4().hex[:8]}."


def has_expected_status(outcome: Outcome) -> Verdict | bool:
    return checks.Fields(status=outcome.case.expected)(outcome)


def uses_the_right_tool(outcome: Outcome) -> Verdict | bool:
    """A question needs the lookup and no refund; a granted refund must really be made."""
    if "question" in outcome.case.tags:
        return checks.NeverCalled("refund")(outcome) and checks.CalledTools("look_up_order", order="any")(
            outcome
        )
    return outcome.case.expected != "refunded" or checks.CalledTools("refund", order="any")(outcome)


suite = Suite(
    "support",
    target=agent,
    cases="support.csv",
    deps=lambda case: Shop(),
    checks=[has_expected_status, uses_the_right_tool, checks.MaxTurns(7)],
    models=[SMOL_3B],
    gate=Gate(samples=1),  # At temperature 0 the local model gives the same answer each time.
)
