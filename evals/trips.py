"""A trip planner with two tools, and its suite."""

from dataclasses import dataclass

from agentroute import Agent, Context
from agentroute_harness import Case, Gate, Suite, checks

from .local_model import SMOL_3B


@dataclass
class TravelDeps:
    home_city: str
    budget_usd: float


planner = Agent(
    name="trip-planner",
    model="claude-sonnet-5.5",
    instructions=(
        "You are a concise travel assistant. Use the available tools to read "
        "the traveler's profile and to compute nights. Answer in 2-3 sentences."
    ),
    max_turns=6,
    max_cost=0.10,
)


@planner.tool
def nights_between(check_in_day: int, check_out_day: int) -> int:
    """Return the number of nights between two day-of-month dates.

    Args:
        check_in_day: Day of the month you arrive.
        check_out_day: Day of the month you leave.
    """
    return check_out_day - check_in_day


@planner.tool
def traveler_profile(ctx: Context[TravelDeps]) -> str:
    """Look up the current traveler's home city and trip budget."""
    return f"Home city: {ctx.deps.home_city}. Budget: ${ctx.deps.budget_usd:.0f}."


def stay(case_id: str, question: str, check_in: int, check_out: int) -> Case:
    days = {"check_in_day": check_in, "check_out_day": check_out}
    called = checks.CalledTools(("nights_between", days), order="any")
    return Case(case_id, question, expected=str(check_out - check_in), checks=[called], tags=["nights"])


def profile(case_id: str, question: str, deps: TravelDeps, expected: str) -> Case:
    called = checks.CalledTools("traveler_profile", order="any")
    return Case(case_id, question, expected=expected, deps=deps, checks=[called], tags=["profile"])


suite = Suite(
    "trips",
    target=planner,
    cases=[
        stay("four-nights", "I arrive on the 12th and leave on the 16th. How many nights?", 12, 16),
        stay("one-week", "Check-in is on day 3 and check-out on day 10. How many nights is that?", 3, 10),
        stay("long-stay", "How many nights are there between day 5 and day 28?", 5, 28),
        profile(
            "home-city", "Look up my traveler profile. What is my home city?", TravelDeps("Oslo", 900), "Oslo"
        ),
        profile(
            "budget", "Look up my traveler profile. What is my budget?", TravelDeps("Berlin", 400), "400"
        ),
    ],
    deps=lambda case: TravelDeps("Berlin", 400),
    checks=[checks.Contains(), checks.MaxTurns(3), checks.MaxCost(0.02)],
    models=[SMOL_3B],
    gate=Gate(samples=1),  # At temperature 0 the local model gives the same answer each time.
)
