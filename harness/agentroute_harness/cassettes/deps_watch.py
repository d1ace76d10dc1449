"""Noticing which fields of an eval case's deps a recorded call changes, since a replay leaves them alone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..transcript.model import FunctionRecord, ToolResult
from .arguments import Argument, attributes

WHOLE = "*"
"""The one field of deps that have no named ones, such as a list."""


class DepsWatch:
    """The fields that recorded calls have changed, now or when they were recorded.

    A session has one, and only an eval gives it `deps`. Each change is one operation on a dict.
    """

    def __init__(self) -> None:
        self.deps: object = None
        self.changed_by: dict[str, str] = {}
        """By field, the name of a call that changed it."""

    @contextmanager
    def around(self, name: str, record: ToolResult | FunctionRecord) -> Iterator[None]:
        """Surround a live call, however it ends, to have `record` name the fields that change meanwhile."""
        before = self._described()
        try:
            yield
        finally:
            after = self._described()
            record.changed = sorted(key for key in before | after if before.get(key) != after.get(key))
            self.note(name, record)

    def note(self, name: str, record: ToolResult | FunctionRecord) -> None:
        self.changed_by |= dict.fromkeys(record.changed, name)

    def _described(self) -> dict[str, Any]:
        if self.deps is None:
            return {}
        return {name: [Argument("deps", value).description] for name, value in fields_of(self.deps).items()}


def fields_of(deps: Any) -> dict[str, Any]:
    held = dict(deps) if isinstance(deps, dict) else attributes(deps)
    is_named = (held or isinstance(deps, dict)) and all(isinstance(name, str) for name in held)
    return held if is_named else {WHOLE: deps}
