"""The hooks that make `Work` of LangGraph's nodes, and of LangChain's functions, retrievers and tools.

A framework starts its own functions on threads and in tasks, so nothing else shows that the project's code
runs there. If it renames what is hooked here, that is no longer waited for, and all else still works.
"""

from __future__ import annotations

from collections.abc import Coroutine
from types import CoroutineType
from typing import Any

from ..libraries import place_of, projects_code
from .work_hooks import inline_work

__tracebackhide__ = True


def run_node(original: Any, *args: Any, **options: Any) -> Any:
    """Stands in for the function with which LangGraph runs a node."""
    with inline_work(_node_place(args)):
        return original(*args, **options)


async def run_node_async(original: Any, *args: Any, **options: Any) -> Any:
    """Stands in for the coroutine with which LangGraph runs a node."""
    with inline_work(_node_place(args)):
        return await original(*args, **options)


def run_runnable(original: Any, runnable: Any, /, *args: Any, **options: Any) -> Any:
    """Stands in for the method that runs one of LangChain's retrievers or tools."""
    with inline_work(f"runnable {runnable.get_name()}"):
        return original(runnable, *args, **options)


async def run_runnable_async(original: Any, runnable: Any, /, *args: Any, **options: Any) -> Any:
    """Stands in for the coroutine that runs one of LangChain's retrievers or tools."""
    with inline_work(f"runnable {runnable.get_name()}"):
        return await original(runnable, *args, **options)


def call_function(original: Any, function: object, /, *args: Any, **options: Any) -> Any:
    """Stands in for the helper through which LangChain calls a function, as that of a `RunnableLambda`."""
    with inline_work(_function_place(function)):
        return original(function, *args, **options)


def call_async_function(original: Any, function: object, /, *args: Any, **options: Any) -> Any:
    """Stands in for its twin, which returns the function's coroutine or asynchronous generator."""
    made, place = original(function, *args, **options), _function_place(function)
    return _await_as_work(made, place) if place and isinstance(made, CoroutineType) else made


async def _await_as_work(coroutine: Coroutine[Any, Any, Any], place: str) -> Any:
    with inline_work(place):
        return await coroutine


def _node_place(args: tuple[object, ...]) -> str | None:
    name = getattr(args[0], "name", None) if args else None
    return f"node {name}" if name else None


def _function_place(function: object) -> str | None:
    code = projects_code(function)
    return code and f"runnable {place_of(code)}"
