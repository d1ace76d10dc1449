from side import agent
from workload import MODEL, prompt

from agentroute_harness import Case, Judge, Suite

suite = Suite(
    "judged", target=agent, cases=[Case("order-0", prompt(0))], checks=[Judge("It is helpful.", MODEL)]
)
