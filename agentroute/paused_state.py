"""The JSON that a paused run is saved as. It holds data alone: no key, no deps and no code."""

from __future__ import annotations

import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .errors import ErrorResume
from .json_text import load_json
from .schema import describe_problems
from .usage import Usage

VERSION = 1
MAX_STATE_CHARS = 256 * 2**20
_VERSION_KEY = "agentroute_paused"

Count = Annotated[int, Field(ge=0)]


class SavedCall(BaseModel):
    """One tool call of the turn in which the run paused."""

    model_config = ConfigDict(extra="forbid")

    result: str | None = None
    """What the model will be told, if the call has been answered. Such a call does not run again."""
    hands_off: bool = False
    approved: bool = False
    """Whether it has been approved already, and only waits for the calls before it."""
    waiting: dict[str, str] = {}
    """For each decision that it waits for: the id that the caller was shown, and the id in `sub_agent`."""
    sub_agent: SavedRun | None = None
    """The state of the sub-agent behind this call, if that is what paused."""


class SavedRun(BaseModel):
    """All that is needed to go on with a paused run, but for its agent and its deps."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    agents: Annotated[list[str], Field(min_length=1)]
    """The agent that was asked, and then each that was handed to."""
    session_id: str | None
    uses_memory: bool
    has_run_tools: bool = False
    """Whether any tool was started before the pause, which the memory must then learn of."""
    history_length: Count
    step: Count
    retry: Count
    rejections: Count
    usage: Usage
    agent_cost: Annotated[float, Field(ge=0)]
    """What the last of the agents has spent itself, in USD."""
    calls: list[SavedCall]
    """One for each tool call of the last message."""
    messages: list[dict[str, Any]]


def write_state(saved: SavedRun) -> str:
    """The text that `ErrorPaused.state` holds."""
    return json.dumps({_VERSION_KEY: VERSION, **saved.model_dump()}, separators=(",", ":"))


def read_state(state: object) -> SavedRun:
    """The run that `state` holds. Raises `ErrorResume` for anything that `write_state` did not write."""
    if not isinstance(state, str | bytes):
        raise ErrorResume(f"A state is the text in ErrorPaused.state, not {type(state).__name__}.")
    if len(state) > MAX_STATE_CHARS:
        raise ErrorResume(f"The state is past the limit of {MAX_STATE_CHARS >> 20} MiB.")
    try:
        document = load_json(state)
    except ValueError as error:
        raise ErrorResume(f"The state is not JSON, so it may have been cut off: {error}") from None
    if not isinstance(document, dict) or _VERSION_KEY not in document:
        raise ErrorResume("This is not the state of a paused run. Pass the text in ErrorPaused.state.")
    if (version := document.pop(_VERSION_KEY)) != VERSION:
        raise ErrorResume(
            f"The state has version {version!r:.20}, and this agentroute reads version {VERSION}. "
            "Resume it with the agentroute that paused it."
        )
    try:
        return SavedRun.model_validate(document)
    except ValidationError as error:
        raise damaged(describe_problems(error)) from None


def damaged(problem: str) -> ErrorResume:
    """The error for a state that has been changed since it was written."""
    return ErrorResume(f"The state is damaged: {problem}")
