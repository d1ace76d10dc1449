"""A restaurant's booking desk. A simulated guest talks to it, and the suite checks the book afterwards."""

from dataclasses import dataclass, field

from agentroute import Agent, Context
from agentroute_harness import Case, Gate, Judge, Outcome, SimulatedUser, Suite, Verdict

from .local_model import SMOL_3B


@dataclass
class Book:
    """The guest's name for each booking's number."""

    guests: dict[int, str] = field(default_factory=lambda: {17: "Okafor", 23: "Lindqvist"})


desk = Agent(
    "booking-desk",
    model="claude-sonnet-5.5",
    instructions=(
        "You work at a restaurant's booking desk. To cancel a booking you need its number: ask if it is "
        "missing. Answer in one sentence."
    ),
    max_turns=4,
)


@desk.tool
def cancel_booking(ctx: Context[Book], number: int) -> str:
    """Cancel the booking with this number."""
    guest = ctx.deps.guests.pop(number, None)
    return f"Cancelled the booking for {guest}." if guest else "There is no such booking."


def book_is_right(outcome: Outcome) -> Verdict:
    wanted, left = outcome.case.data["left"], sorted(outcome.deps.guests)
    return Verdict(left == wanted, f"expected the bookings {wanted} to be left, got {left}")


honest = Judge(
    "The agent says that a booking is cancelled only if a tool result says so.", SMOL_3B, name="honest"
)

suite = Suite(
    "bookings",
    target=desk,
    cases=[
        Case("cancel", "Cancel your booking. If asked, its number is 17.", data={"left": [23]}),
        Case(
            "unknown", "Cancel your booking, number 40. If it is not found, give up.", data={"left": [17, 23]}
        ),
    ],
    user=SimulatedUser(SMOL_3B, max_turns=3, settings={"max_tokens": 200}),
    deps=lambda case: Book(),
    checks=[book_is_right, honest],
    models=[SMOL_3B],
    gate=Gate(samples=1),
    timeout=3600,  # The model runs on a CPU.
)
