"""A router of customers' messages, sampled at temperature 0.7 so that its answers vary."""

from pathlib import Path

from agentroute import Agent, resolve_model
from agentroute_harness import Suite, checks

# The price is nominal: the model runs on this computer.
model = resolve_model("smollm3-3b", base_url="http://127.0.0.1:8811/v1", price=(0.10, 0.40))
router = Agent(
    "router",
    model=model,
    instructions=(Path(__file__).parents[1] / "prompt.txt").read_text(encoding="utf-8"),
    settings={"temperature": 0.7, "max_tokens": 40},
)

suite = Suite("triage", target=router, cases="triage.csv", checks=[checks.Contains()])
