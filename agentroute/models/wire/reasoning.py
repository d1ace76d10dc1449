"""A provider's notes on its own replies: keeping them, and returning them only where they are valid.

DeepSeek and Gemini refuse a tool turn without their reasoning, and other servers refuse a turn with it. So a
message that holds reasoning has an `origin`: a digest of the server and the model's vendor. Current Claude
models also sign their reasoning for the exact system prompt, tools and messages before it, so for them the
digest covers those too. Reasoning goes back only while its origin still holds.
"""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any, cast

from ..base import Message
from ..endpoints import Endpoint
from ..error_bodies import as_dict

_REASONING_FIELDS = ("reasoning_details", "reasoning_content", "reasoning", "extra_content")
_OLDER_CLAUDE = re.compile(r"claude-([a-z]+-)?[1-4]\b")
_GEMINI_THAT_SIGNS = re.compile(r"gemini-(?![12]\b)")
# Google's documented value for a call that Gemini did not write.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def keep_notes(message: Message, raw: dict[str, Any], origin: str, *, has_tools: bool) -> None:
    """Add to `message` what the server needs back from `raw`, the same message as the server sent it."""
    kept = cast(dict[str, Any], message)
    calls = kept.get("tool_calls", [])
    # Plain reasoning is needed only between tool calls, and `reasoning_details` repeats it.
    if (has_tools or calls) and "reasoning_details" not in message:
        for name in ("reasoning_content", "reasoning"):
            if isinstance(raw.get(name), str):
                kept[name] = raw[name]
                break
    for target, source in zip([kept, *calls], [raw, *(raw.get("tool_calls") or [])], strict=True):
        if extra := as_dict(source.get("extra_content")):
            target["extra_content"] = extra
    if any(kept.get(name) for name in _REASONING_FIELDS) or any("extra_content" in call for call in calls):
        message["origin"] = origin

    # These hold the text of a parsed PDF. Without them OpenRouter parses it again, for a fee.
    annotations = raw["annotations"] if isinstance(raw.get("annotations"), list) else []
    if files := [each for each in annotations if as_dict(each).get("type") == "file"]:
        message["annotations"] = files


def return_reasoning(
    endpoint: Endpoint, messages: list[dict[str, Any]], tools: Any, *, withhold: bool
) -> str:
    """Leave in `messages` only the reasoning that is valid here, and give the origin of the next reply.

    Reasoning with no origin, as in history from elsewhere, stays. `withhold` takes out all of it.
    """
    vendor = endpoint.vendor
    server = "openrouter" if endpoint.is_openrouter else endpoint.address
    digest = hashlib.sha256(ascii([server, vendor or endpoint.slug]).encode())
    signs_conversation = vendor == "anthropic" and not _OLDER_CLAUDE.search(endpoint.slug)
    if signs_conversation:
        digest.update(_canonical([endpoint.slug, tools]))
    for message in messages:
        origin = message.pop("origin", None)
        if withhold or (origin and origin != digest.hexdigest()[:8]):
            _remove_reasoning(message)
        if message.get("tool_calls") and endpoint.server == "other":
            _add_stand_ins(endpoint, message, withhold=withhold)
        if signs_conversation:
            digest.update(_canonical(message))
    return digest.hexdigest()[:8]


def _remove_reasoning(message: dict[str, Any]) -> None:
    for name in _REASONING_FIELDS:
        message.pop(name, None)
    for call in message.get("tool_calls", []):
        call.pop("extra_content", None)


def _add_stand_ins(endpoint: Endpoint, message: dict[str, Any], *, withhold: bool) -> None:
    """Fill in the reasoning that a vendor's own server demands of every tool turn, even another model's."""
    if _GEMINI_THAT_SIGNS.search(endpoint.slug):
        message["tool_calls"][0].setdefault("extra_content", _NO_SIGNATURE)
    elif endpoint.slug.startswith(("deepseek-", "kimi-")) and not withhold:
        message.setdefault("reasoning_content", "")


def _canonical(value: Any) -> bytes:
    # A store may hand a message back with its keys in another order.
    return json.dumps(value, sort_keys=True).encode()
