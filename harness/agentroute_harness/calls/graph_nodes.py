"""The hooks that make each node of a LangGraph graph a piece of `Work`.

The framework starts its own functions on threads and in tasks, so nothing else shows that the project's code
runs there. If it renames those functions, its nodes are no longer waited for, and all else still works.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import current
from .work_hooks import begin_work

__tracebackhide__ = True


def run_node(original: Any, *args: Any, **options: Any) -> Any:
    """Stands in for the function with which LangGraph runs a node."""
    with _as_work(args):
        return original(*args, **options)


async def run_node_async(original: Any, *args: Any, **options: Any) -> Any:
    """Stands in for the coroutine with which LangGraph runs a node."""
    with _as_work(args):
        return await original(*args, **options)


@contextmanager
def _as_work(args: tuple[object, ...]) -> Iterator[None]:
    """The node's calls still belong to whatever runs the graph, whose number tells alike runs apart."""
    name = getattr(args[0], "name", None) if args else None
    if not (name and current.may_use_cassette()):
        yield
        return
    work = begin_work(f"node {name}")
    try:
        yield
    except BaseException as error:
        work.end(is_event=isinstance(error, Exception))  # A cancellation is no event.
        raise
    finally:
        work.end()
