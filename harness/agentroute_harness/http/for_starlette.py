"""The hook on Starlette's `TestClient`, whose app may serve each request on another thread."""

from __future__ import annotations

from typing import Any

from ..calls.runs import blocking_call

__tracebackhide__ = True


def send(original: Any, client: object, *args: Any, **options: Any) -> Any:
    """Stands in for `TestClient.send`, so that the runs of its requests stay in their order."""
    with blocking_call():
        return original(client, *args, **options)
