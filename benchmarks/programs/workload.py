"""What every side's agent is made of, and what it is asked.

The real-size agent has a 10 KB prompt and 20 tools, and takes 6 turns. The small one has a 1 KB prompt and
2 tools, and takes 2 turns. No two results of a tool are the same, so no cache can stand in for the work.
"""

import atexit
import os
from collections.abc import Callable
from typing import Literal

import texts

URL = os.environ["AGENTROUTE_BASE_URL"]
KEY = "not-a-key"
MODEL = "openai/gpt-4o"
ORDERS = range(int(os.environ["ORDERS"]))
IS_RECORDING = os.environ["AGENTROUTE_RECORD"] != "none"
IS_REAL_SIZE = os.environ["AGENT"] == "real"
RESULT_CHARS = int(os.environ["RESULT_CHARS"])
TURNS = 6 if IS_REAL_SIZE else 2
MAX_TURNS = 10_000
INSTRUCTIONS = texts.instructions(10_240 if IS_REAL_SIZE else 1024)

_SUBJECTS = ("invoices", "refunds", "tickets", "returns", "reviews", "vouchers")
_tool_calls: list[int] = []


def find_order(order: int, page: int) -> str:
    """Read one page of an order's history."""
    return _page(order, page)


def find_parcel(order: int, page: int) -> str:
    """Read one page of the carrier's log for an order."""
    return _page(order, page)


def _tools_about(subject: str) -> list[Callable[..., str]]:
    """Three tools that the model is offered, and never calls."""

    def search(query: str, limit: int = 10, newest_first: bool = True) -> str:
        raise NotImplementedError

    def update(number: int, status: Literal["open", "waiting", "closed"], note: str) -> str:
        raise NotImplementedError

    def export(customer: str, columns: list[str], since: str) -> str:
        raise NotImplementedError

    search.__doc__ = (
        f"Search the shop's {subject} by keyword, and return the best matches with their numbers."
    )
    update.__doc__ = f"Change the status of one of the {subject}, and leave a note that says why."
    export.__doc__ = f"Send a customer a spreadsheet of their {subject} since a date, given as YYYY-MM-DD."
    for tool in (search, update, export):
        tool.__name__ = tool.__qualname__ = f"{tool.__name__}_{subject}"
    return [search, update, export]


TOOLS: list[Callable[..., str]] = [find_order, find_parcel]
if IS_REAL_SIZE:
    TOOLS += [tool for subject in _SUBJECTS for tool in _tools_about(subject)]


def prompt(order: int, turns: int = TURNS, more: str = "") -> str:
    return f"Order {order} takes {turns} turns{more}. Where is it?"


def answer(order: int) -> str:
    return f"Order {order} is done."


def _page(order: int, page: int) -> str:
    _tool_calls.append(1)
    kind = (texts.prose, texts.records, texts.source)[(order + page) % 3]
    return kind(1000 * order + 10 * page, RESULT_CHARS)


@atexit.register
def _report_tool_calls() -> None:
    with open("tool_calls.txt", "a", encoding="ascii") as file:
        file.write(f"{len(_tool_calls)}\n")
