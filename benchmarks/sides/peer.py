"""What the peers share: cassetter, and one event loop, which keeps their connections and threads."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from typing import Any

from workload import IS_RECORDING


def blocking(arun: Callable[[str], Coroutine[Any, Any, str]]) -> Callable[[str], str]:
    loop = asyncio.new_event_loop()
    return lambda prompt: loop.run_until_complete(arun(prompt))


def recorder(client: str) -> Callable[[str], AbstractContextManager[object]]:
    """Its quickest set-up: TOML rather than YAML, "body" rather than "json_body", and one library patched."""

    def cassette(name: str) -> AbstractContextManager[object]:
        from cassetter import use_cassette

        return use_cassette(
            f"recordings/{name}.toml",
            record_mode="all" if IS_RECORDING else "none",
            match_on=["method", "uri", "body"],
            intercept=[client],
        )

    return cassette
