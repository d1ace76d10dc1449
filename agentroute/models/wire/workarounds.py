"""Other forms of a request, for a server that turns down the usual one.

A name does not tell what every server supports, but its refusal does, and costs nothing.
"""

from __future__ import annotations

import json
import re
from enum import Enum, auto
from typing import Any

from ...errors import ErrorModel
from ..base import Request
from ..endpoints import Endpoint


class Workaround(Enum):
    NO_JSON_SCHEMA = auto()
    """Ask for any JSON object, and give the schema in the instructions alone."""
    NO_RESPONSE_FORMAT = auto()
    """Ask for JSON in the instructions alone."""
    ALWAYS_TOOLS = auto()
    """Declare tools whenever the conversation holds tool calls."""
    MAX_COMPLETION_TOKENS = auto()
    """Send `max_tokens` under OpenAI's newer name."""
    NO_REASONING = auto()
    """Leave out the reasoning of earlier turns."""


_ABOUT_FORMAT = re.compile(
    r"response.?format|output.?(format|config)|schema|json|grammar|structured|guided|requested parameters"
)
_UNEXPLAINED = re.compile(
    r"\d: (provider returned error|bad request|invalid request|no reason given|.*invalid argument)\.?$"
)
_ABOUT_THIS_SCHEMA = re.compile(r"(?<!json.)\bschema\b")
_NEEDS_TOOLS = re.compile(r"toolconfig|must define .?tools|without .?tools")
_REFUSES_REASONING = re.compile(
    r"invalid.{0,20}signature|signature.{0,20}(invalid|not valid)|corrupted thought|different conversation"
    r"|encrypted.content|(reasoning|extra_content).{0,60}(unsupported|not (supported|permitted|allowed))"
    r"|(unknown|unrecognized|unexpected|not permitted).{0,60}(reasoning|extra_content)"
)

_MOST_REMEMBERED = 1000
_remembered: dict[tuple[Any, ...], frozenset[Workaround]] = {}


class Workarounds:
    """The workarounds for one call: those known to be needed, and those that its refusals add.

    What made a call succeed is remembered for the life of the process, for that model at that server. If the
    server objected to one schema, and not to schemas as such, it is remembered for that schema alone.
    """

    def __init__(self, endpoint: Endpoint, request: Request) -> None:
        model = endpoint.base_url, endpoint.slug, bool(request.tools)
        self._key: tuple[Any, ...] = model
        self._schema_key = (*model, json.dumps(request.output_schema))
        self.in_use = {*_remembered.get(model, ()), *_remembered.get(self._schema_key, ())}
        self._added: set[Workaround] = set()

    def add_for(self, error: ErrorModel, body: dict[str, Any]) -> bool:
        """Take up the workaround for the error that `body` met. Returns whether there is a new one."""
        words = str(error).lower()
        # When no host has a feature, OpenRouter answers 404, a few servers 501, and some a vague 400.
        may_lack_feature = error.kind == "unavailable" and error.status in (400, 404, 422, 501)
        is_refusal = error.kind == "rejected" or may_lack_feature
        workaround = _workaround(words, body) if is_refusal else None
        if workaround is None or workaround in self.in_use:
            return False
        if _ABOUT_THIS_SCHEMA.search(words):
            self._key = self._schema_key
        self.in_use.add(workaround)
        self._added.add(workaround)
        return True

    def remember(self) -> None:
        """Start later calls with what this one needed."""
        # Reasoning is turned down for what one conversation holds, and the next may need its own back.
        if lasting := self._added - {Workaround.NO_REASONING}:
            if len(_remembered) >= _MOST_REMEMBERED:
                _remembered.clear()
            _remembered[self._key] = _remembered.get(self._key, frozenset()) | lasting


def _workaround(words: str, body: dict[str, Any]) -> Workaround | None:
    if "max_completion_tokens" in words and "max_tokens" in body:
        return Workaround.MAX_COMPLETION_TOKENS
    if _REFUSES_REASONING.search(words) and any(
        message["role"] == "assistant" for message in body["messages"]
    ):
        return Workaround.NO_REASONING
    if _NEEDS_TOOLS.search(words) and "tools" not in body:
        return Workaround.ALWAYS_TOOLS
    if "response_format" in body and (_ABOUT_FORMAT.search(words) or _UNEXPLAINED.search(words)):
        asked_for_schema = "json_schema" in body["response_format"]
        return Workaround.NO_JSON_SCHEMA if asked_for_schema else Workaround.NO_RESPONSE_FORMAT
    return None
