"""Reading a chat completion. HTTP 200 is not success: the failure may be anywhere inside."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import ErrorModel
from ..json_text import load_json
from ..usage import LARGEST_TALLY, Usage, token_count
from .base import Finish, Reply, RequestedCall, assistant_message, requested_call
from .error_bodies import as_dict
from .failures import provider_error

__tracebackhide__ = True

# Finish reasons, in OpenRouter's words and in its hosts' own.
_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
_FILTERED = {
    *("content_filter", "content_filtered", "refusal", "guardrail_intervened", "sensitive"),
    *("safety", "recitation", "prohibited_content", "blocklist", "spii"),
}
_INTERRUPTED = {"abort", "insufficient_system_resource", "network_error"}
_MALFORMED = {
    *("malformed_function_call", "malformed_response", "unexpected_tool_call"),
    *("malformed_tool_use", "malformed_model_output"),
}
_FAILED = {"error", *_MALFORMED, *_INTERRUPTED}


def is_bad_ending(reason: Any) -> bool:
    """Whether a finish reason says that the reply cannot be used."""
    return any(_reason_word(reason) in words for words in (_CUT_OFF, _FILTERED, _FAILED))


def _reason_word(reason: Any) -> str:
    # Gemini's own endpoint writes "function_call_filter: MALFORMED_FUNCTION_CALL".
    return str(reason).rpartition(":")[2].strip().lower()


def parse_json(text: str) -> Any:
    """The value that a server's text holds, or an `ErrorModel` that quotes the text."""
    try:
        return load_json(text)
    except ValueError:
        raise ErrorModel(
            f"The server's reply is not JSON: {text.strip()[:200]!r}", kind="unavailable"
        ) from None


@contextmanager
def expecting_completion() -> Iterator[None]:
    """Turn a reply of the wrong shape into an error that says so."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        raise ErrorModel(
            f"The server's reply is not a chat completion ({error}). Check the base URL.",
            kind="unavailable",
            transient=False,
        ) from None


def read_completion(body: Any) -> Reply:
    """The reply in a parsed completion. Raises `ErrorModel` if it reports a failure or is misshapen."""
    with expecting_completion():
        body = _unwrapped(body)
        usage = read_usage(body.get("usage"))
        choice = (body.get("choices") or [{}])[0]
        billed = usage if body.get("usage") else None
        if error := body.get("error") or choice.get("error") or (body.get("object") == "error" and body):
            raise provider_error(error, usage=billed)
        if not choice:
            raise ErrorModel("The provider's reply holds no choices.", kind="unavailable", usage=billed)
        # A cut-off tool call is reported as "tool_calls"; only the host's own reason tells.
        reason, native = choice.get("finish_reason"), choice.get("native_finish_reason")
        reasons = {_reason_word(reason), _reason_word(native)}
        if reasons & _FAILED:
            raise ErrorModel(
                f"The provider failed mid-reply: {native or reason}",
                kind="failed" if reasons & _MALFORMED else "unavailable",
                transient=True,
                usage=billed,
            )

        said = as_dict(choice.get("message"))
        refusal = said.get("refusal")
        message = assistant_message(
            content_text(refusal or said.get("content")), _calls(said.get("tool_calls") or [])
        )
        if isinstance(said.get("reasoning_details"), list):
            message["reasoning_details"] = said["reasoning_details"]
        finish: Finish = "length" if reasons & _CUT_OFF else "stop"
        if refusal or reasons & _FILTERED:
            finish = "refused"
        return Reply(message, usage, finish, _name(body.get("model")), _name(body.get("provider")))


def raw_message(body: dict[str, Any]) -> dict[str, Any]:
    """The message, with all the server's own fields, of a completion that `read_completion` accepted."""
    return as_dict(_unwrapped(body)["choices"][0].get("message"))


def _unwrapped(body: Any) -> Any:
    # Now and then OpenRouter nests the whole completion under "provider".
    if not body.get("choices") and as_dict(body.get("provider")).get("choices"):
        return body["provider"]
    return body


def read_usage(reported: Any) -> Usage:
    """The tokens and cost in a completion's `usage`. A missing cost is unknown, not zero."""
    reported = as_dict(reported)
    prompt_details = as_dict(reported.get("prompt_tokens_details"))
    cost = _money(reported.get("cost"))
    if reported.get("is_byok"):
        # With the user's own provider key, `cost` is OpenRouter's fee alone. Otherwise it holds both.
        upstream = _money(as_dict(reported.get("cost_details")).get("upstream_inference_cost"))
        cost = None if upstream is None else (cost or 0) + upstream
    return Usage(
        input_tokens=token_count(reported.get("prompt_tokens")),
        output_tokens=token_count(reported.get("completion_tokens")),
        total_cost_usd=cost or 0.0,
        model_calls=1,
        cached_tokens=token_count(prompt_details.get("cached_tokens")),
        cache_write_tokens=token_count(prompt_details.get("cache_write_tokens")),
        reasoning_tokens=token_count(
            as_dict(reported.get("completion_tokens_details")).get("reasoning_tokens")
        ),
        unpriced_calls=int(cost is None),
    )


def _money(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < LARGEST_TALLY else None


def _name(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def content_text(content: Any) -> str | None:
    """The text of a message's content, which some servers send as a list of parts."""
    if content is None or isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")


def arguments_text(arguments: Any) -> str:
    """Some servers send a call's arguments as an object, in place of JSON text."""
    if isinstance(arguments, str):
        return arguments
    return "" if arguments is None else json.dumps(arguments)


def _calls(listed: list[Any]) -> list[RequestedCall]:
    """The calls, each with an id of its own. A made-up id is the same at every reading."""
    calls: dict[str, RequestedCall] = {}
    for position, call in enumerate(listed):
        call_id = str(call.get("id") or f"call_{position}")
        while call_id in calls:
            call_id += f"_{position}"
        arguments = arguments_text(call["function"].get("arguments"))
        name = str(call["function"].get("name") or "")
        calls[call_id] = requested_call(call_id, name, arguments if arguments.strip() else "{}")
    return list(calls.values())
