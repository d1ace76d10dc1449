"""What every side's agent is made of, and what it is asked."""

import atexit
import os

URL = os.environ["AGENTROUTE_BASE_URL"]
KEY = "not-a-key"
MODEL = "openai/gpt-4o"
ORDERS = range(int(os.environ["ORDERS"]))
IS_RECORDING = os.environ["AGENTROUTE_RECORD"] != "none"
MAX_TURNS = 10_000

INSTRUCTIONS = (
    "You answer questions about orders for a small shop. Look an order up before you say anything about "
    "it, and give dates as the customer wrote them. If a parcel is held up, say so plainly.\n" * 6
)[:1024]

_tool_calls: list[int] = []


def find_order(order: int, page: int) -> str:
    """Read one page of an order's history."""
    return _page(f"Order {order}, page {page}: two oak shelves and a lamp were packed at the depot.\n")


def find_parcel(order: int, page: int) -> str:
    """Read one page of the carrier's log for an order."""
    return _page(f"Parcel {order}, page {page}: the van left on time, and the driver saw no damage.\n")


TOOLS = [find_order, find_parcel]


def prompt(order: int, turns: int = 2, more: str = "") -> str:
    return f"Order {order} takes {turns} turns{more}. Where is it?"


def answer(order: int) -> str:
    return f"Order {order} is done."


def _page(line: str) -> str:
    _tool_calls.append(1)
    return (line * 16)[:1024]


@atexit.register
def _report_tool_calls() -> None:
    with open("tool_calls.txt", "a", encoding="ascii") as file:
        file.write(f"{len(_tool_calls)}\n")
