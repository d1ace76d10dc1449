from side import agent
from workload import ORDERS, answer, prompt

from agentroute_harness import Case, Suite, checks

suite = Suite(
    "orders",
    target=agent,
    cases=[Case(f"order-{order}", prompt(order), expected=answer(order)) for order in ORDERS],
    checks=[checks.Equals()],
)
