"""From a provider's error object to an `ErrorModel` in the provider's words, with what to do about it."""

from __future__ import annotations

import math
import re
import time
from contextlib import suppress
from typing import Any

from ..errors import ErrorModel, FailureKind
from ..usage import Usage

_KEY_ADVICE = "Set AGENTROUTE_API_KEY or OPENROUTER_API_KEY, or pass api_key=."
MISSING_KEY = f"There is no API key for OpenRouter. {_KEY_ADVICE} Keys come from https://openrouter.ai/keys."

_KIND_BY_CODE: dict[object, FailureKind] = {
    401: "auth",
    402: "balance",
    403: "auth",
    404: "unknown_model",
    408: "timeout",
    429: "rate_limit",
    **dict.fromkeys((500, 502, 503, 504, 524, 529), "unavailable"),
    **dict.fromkeys(("server_error", "overloaded_error", "api_error"), "unavailable"),
    **dict.fromkeys(("provider_unavailable", "provider_overloaded"), "unavailable"),
    **dict.fromkeys(("rate_limit_exceeded", "rate_limit_error"), "rate_limit"),
}
_ADVICE: dict[FailureKind, str] = {
    "auth": f"The API key was not accepted. {_KEY_ADVICE}",
    "balance": "Add credit to the account, or lower settings={'max_tokens': ...}.",
    "unknown_model": "Check the model's name (see https://openrouter.ai/models) and the base URL.",
    "context_length": "Send less: shorten the prompt or tool results, or set history=.",
}
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)
_BAD_MODEL = re.compile(
    r"not a valid model|(invalid|unknown) model|model.{0,80}(not found|not exist)", re.IGNORECASE
)
_MOST_CHARS = 1500


def provider_error(
    error: Any, *, status: int | None = None, retry_after: str | None = None, usage: Usage | None = None
) -> ErrorModel:
    """`status` is None for an error inside an HTTP 200, whose own code then decides."""
    details = error if isinstance(error, dict) else {"message": error}
    metadata, availability = as_dict(details.get("metadata")), as_dict(details.get("availability"))
    error_type = metadata.get("error_type") or details.get("type")
    code = str(status or details.get("code") or details.get("http_status") or error_type or "")
    status = int(code) if code.isdecimal() else None
    said = (details.get("message") or details.get("detail"), metadata.get("raw"))
    words = ": ".join(str(part).strip() for part in said if part)[:_MOST_CHARS] or "no reason given"

    kind = _KIND_BY_CODE.get(status or code, "rejected" if status and 400 <= status < 500 else "failed")
    transient = availability.get("retryable")
    if error_type == "context_length_exceeded":
        kind = "context_length"
    elif kind == "failed" and status:  # A redirect or an odd 5xx is the server's state, not the request's.
        kind, transient = "unavailable", transient or False
    elif metadata.get("reason") == "in_flight_budget_exhausted":
        kind = "rate_limit"
    elif details.get("code") == "insufficient_quota":
        kind = "balance"
    elif status == 403 and ("reasons" in metadata or "flagged_input" in metadata):
        kind = "refused"
    elif kind in ("rejected", "failed"):
        if _TOO_LONG.search(f"{error_type} {details.get('code')} {words}"):
            kind = "context_length"
        elif _BAD_MODEL.search(words):
            kind = "unknown_model"

    message = f"{metadata.get('provider_name') or 'The provider'} answered {code or 'with an error'}: {words}"
    return ErrorModel(
        f"{message.rstrip('.')}. {_ADVICE[kind]}" if kind in _ADVICE else message,
        kind=kind,
        status=status,
        transient=transient,
        retry_after=_seconds(retry_after or availability.get("retry_after")),
        usage=usage,
    )


def as_dict(value: Any) -> dict[str, Any]:
    """Providers send null, or leave out, any object that they have nothing to say in."""
    return value if isinstance(value, dict) else {}


def _seconds(retry_after: Any) -> float | None:
    if retry_after is None:
        return None
    with suppress(TypeError, ValueError):
        return max(0.0, seconds) if math.isfinite(seconds := float(retry_after)) else None

    from email.utils import parsedate_to_datetime

    with suppress(TypeError, ValueError):
        return max(0.0, parsedate_to_datetime(str(retry_after)).timestamp() - time.time())
    return None
