"""Deciding what a provider's error means: above all, whether it is about the request.

An error about the account or the service is an outage (`ErrorModel.is_outage`). It is never recorded and
never counts against an agent. Status codes do not tell the two apart, since Anthropic reports an empty
account, and Gemini a bad key, with a 400. So an error's labels decide first, then its words, then its status.
No list has every wording, so an error that gives no sign of being about the request is an outage, whatever
its status: to take a rejection for an outage costs a verdict, and the reverse costs a recording.
"""

from __future__ import annotations

import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..errors import ErrorModel, FailureKind
from ..usage import Usage
from .error_bodies import ErrorBody, read_error_body

_KEY_ADVICE = "Set AGENTROUTE_API_KEY or OPENROUTER_API_KEY, or pass api_key=."
MISSING_KEY = f"There is no API key for OpenRouter. {_KEY_ADVICE} Keys come from https://openrouter.ai/keys."


@dataclass(frozen=True)
class _Cause:
    """One reason for a call to fail, and the signs by which providers show it."""

    kind: FailureKind
    advice: str = ""
    transient: bool = False
    labels: str = ""
    """Error codes and types that mean this cause, with spaces between them."""
    words: str = ""
    """A pattern for messages that mean this cause."""
    topics: str = ""
    """A pattern for words that suggest this cause, in a message that names no part of the request."""


_BUSY_BUDGET = _Cause(
    "rate_limit", transient=True, labels="in_flight_budget_exhausted openrouter_in_flight_budget"
)
_BALANCE = _Cause(
    "balance",
    "Add credit to the account, raise its limit, or lower settings={'max_tokens': ...}.",
    labels="""payment_required billing_error insufficient_quota token_limit_exceeded insufficient_credits
        insufficient_balance billing_hard_limit_reached billing_not_active billing_disabled budget_exceeded
        service_quota_exceeded_exception usage_limit_reached quota_exceeded""",
    words=r"credit balance|(insufficient|not enough|no|more|out of|purchase|available|any) credits?\b"
    r"|credits? (is |are |has been |have been )?(exhausted|depleted|used up|limit)"
    r"|insufficient (account )?(balance|funds|quota)|balance is (too low|insufficient|exhausted)|\bbilling\b"
    r"|payment (required|method|instrument)|(spend|spending|usage|key|monthly) (limit|cap)"
    r"|budget (has been |limit )?exceeded|exceeded (your |the |its )?budget|in good standing|arrears"
    r"|\bsubscription\b|upgrade your plan|trial (has )?(ended|expired)|top[ -]up|recharge|unpaid|overdue"
    r"|\b(prepaid|account) balance|add (funds|credit)|\bru?a?n out of .{0,20}(tokens|messages|requests)"
    r"|(free|trial) (messages|tokens|requests)|upgrade to (pro|a paid)",
    topics=r"\b(balance|credits?|funds?|wallet|card|plan|usage|budget|invoices?|pay(ment)?s?|paid|past due)\b"
    r"|余额|额度|欠费|充值|残高|saldo|guthaben|solde",
)
_AUTH = _Cause(
    "auth",
    f"The API key was not accepted. {_KEY_ADVICE}",
    labels="""authentication authentication_error invalid_api_key api_key_invalid api_key_expired
        unauthenticated invalid_authentication unauthorized unrecognized_client_exception
        expired_token_exception invalid_signature_exception incomplete_signature_exception""",
    words=r"(invalid|incorrect|missing|expired|revoked|wrong|no|valid) (x-)?api[ _-]?key"
    r"|api[ _-]?key.{0,40}(invalid|not valid|not found|expired|revoked|disabled|blocked|missing|leaked)"
    r"|security token|(invalid|expired) (access|bearer|auth\w*) token|invalid credentials"
    r"|authentication (failed|required)|\bunauthori[sz]ed\b"
    r"|\bx-api-key\b|authorization header",
    topics=r"\bo?auth(entic|ori[sz]|\b)|credential|\b(your|this|the|expired) key\b|\binvalid token\b"
    r"|\b(expired|revoked)\b|\b(log|sign) ?in\b|令牌|密钥|鉴权",
)
_REGION = _Cause(
    "unavailable",
    "The model is not offered where this call comes from.",
    labels="unsupported_country_region_territory",
    words=r"(location|country|region|territory).{0,30}not supported|unsupported (countr|region)"
    r"|not (available|supported) in your (country|region|location)",
)
_FORBIDDEN = _Cause(
    "auth",
    "Check what the key and its account are allowed to use.",
    labels="""permission_denied permission_error access_denied_exception account_deactivated
        access_terminated organization_deactivated organization_restricted invalid_organization
        service_disabled failed_precondition ftu_form_not_filled""",
    words=r"(account|organi[sz]ation|workspace|project|team).{0,60}"
    r"(disabled|deactivated|suspended|restricted|blocked|not active|be verified|not authorized|flagged for)"
    r"|(not|n't) have (access|permission)|access (is )?denied|operation not allowed|use case details",
    topics=r"\b(account|organi[sz]ation|workspace|tenant|licen[cs]e|permissions?|ip address|banned)\b"
    r"|terms of (service|use)|账户|账号|权限",
)
_RATE_LIMIT = _Cause(
    "rate_limit",
    transient=True,
    labels="""rate_limit_exceeded rate_limit_error rate_limited resource_exhausted throttling_exception
        too_many_requests too_many_requests_exception slow_down""",
    words=r"rate[ -]?limit|too many (concurrent )?requests|\bthrottl|\bquota\b|resource.{0,10}exhausted"
    r"|(tokens|requests) per (min|day)|\b(daily|hourly|weekly) (\w+ )?limit",
    topics=r"\b(hourly|daily|weekly|monthly|concurren\w+|connections|wait|slow down)\b|限流|频繁|并发",
)
_TIMEOUT = _Cause(
    "timeout",
    transient=True,
    labels="timeout timeout_error request_timeout deadline_exceeded model_timeout_exception",
    words=r"timed out|(request|gateway|upstream|read|idle|connection) time-?out|deadline (exceeded|expired)",
)
_UNAVAILABLE = _Cause(
    "unavailable",
    transient=True,
    labels="""server server_error api_error internal internal_error internal_server_error unavailable
        service_unavailable overloaded overloaded_error provider_unavailable provider_overloaded
        internal_server_exception service_unavailable_exception model_not_ready_exception
        model_stream_error_exception""",
    words=r"overloaded|(at|over|out of|no|insufficient) capacity|high demand|server (is )?busy"
    r"|(temporarily|service|currently) unavailable|internal (server )?error|try again later|out of memory"
    r"|more system memory|runner.{0,30}(terminated|stopped)|loading model|connection (reset|refused|closed)"
    r"|\bdegraded\b|no healthy upstream|under maintenance|upstream connect error|^\W?<(!doctype )?html"
    r"|can't connect to the server|\bfirewall\b|\bcuda\b|worker (died|crashed)",
    topics=r"\b(service|server|upstream|backend|endpoint|deployments?|db|database|gpu|outage|maintenance)\b"
    r"|\b(capacity|busy|unavailable|crashed|load(ed|ing)?|temporar\w+|shortly|later|our (end|side))\b"
    r"|try again in|负载|繁忙|稍后|维护",
)
_NO_HOST = _Cause(
    "unavailable",
    "No host of this model fits the request, settings={'provider': ...} and the account's privacy settings.",
    words=r"no endpoints? (found|available) (that|matching|with)|no allowed providers|data policy"
    r"|all providers have been ignored",
)
_UNKNOWN_MODEL = _Cause(
    "unknown_model",
    "Check the model's name (see https://openrouter.ai/models) and the base URL.",
    labels="model_not_found model_decommissioned invalid_model deployment_not_found model_not_available",
    words=r"not a valid model|(invalid|unknown|no such) model|model identifier is invalid"
    r"|\bmodel\b.{0,80}(not found|not exist|decommissioned|retired|end of its life|no longer available)"
    r"|on-demand throughput",
    topics=r"\bmodel( _)? (is|was|has been) (deprecated|removed|not (supported|available))",
)
_TOO_LONG = _Cause(
    "context_length",
    "Send less: shorten the prompt or tool results, or set history=.",
    labels="context_length_exceeded exceed_context_size_error",
    words=r"context[ _](length|size|window|limit)|(prompt|input) is too long|maximum prompt length"
    r"|input token count.{0,40}exceeds",
)
_REFUSED = _Cause(
    "refused",
    labels="refusal content_policy_violation content_filter image_content_policy_violation",
    words=r"request blocked|content (management |filtering )?policy|flagged|violates usage guidelines"
    r"|violated guardrail",
)
_TRUNCATED = _Cause("truncated", "Raise settings={'max_tokens': ...}.", labels="max_tokens_exceeded")
_BAD_SAMPLE = _Cause(
    "failed",
    transient=True,
    labels="tool_use_failed json_validate_failed output_parse_failed",
    words=r"malformed_function_call|(failed to|error) pars\w+ tool call|produced invalid sequence"
    r"|failed to (call a function|generate json)",
)
_BAD_IMAGE = _Cause("rejected", labels="image_not_found")
_REJECTED = _Cause(
    "rejected",
    labels="""invalid_prompt payload_too_large request_too_large string_too_long invalid_image image_too_large
        image_too_small unsupported_image_format image_download_failed invalid_value invalid_type
        unknown_parameter unsupported_parameter unsupported_value missing_required_parameter""",
    words=r"\b(invalid|malformed|unexpected|unrecogni[sz]ed|missing|unsupported|exceeds?|maximum|safety)\b"
    r"|\b(must|should) (not |be |have |contain )|too (long|large|big|short|many)|bad request|敏感"
    r"|(not|n't) (support|enabled for|allowed|permitted|compatible)|out of range|\b(is|are) (required|empty)"
    r"|cannot (be|use|have|both)|at (most|least)|only (one|support|allow)|incompatible|duplicate"
    r"|limited to \d|unable to submit request",
)
_LIKE_A_400 = _Cause(
    "rejected",
    labels="""invalid_request invalid_request_error invalid_argument validation_exception bad_request
        bad_request_error unprocessable""",
)
"""Providers give these labels to their outages too, so they tell no more than that status does."""
_ODD_STATUS = _Cause("unavailable")

# Labels that leave no doubt, in the order in which they win.
_BY_LABEL = (
    _BUSY_BUDGET,
    _BALANCE,
    _AUTH,
    _REGION,
    _TOO_LONG,
    _REFUSED,
    _TRUNCATED,
    _BAD_SAMPLE,
    _BAD_IMAGE,
    _UNKNOWN_MODEL,
)
_OUTAGES = (
    _REGION,
    _BALANCE,
    _AUTH,
    _FORBIDDEN,
    _RATE_LIMIT,
    _TIMEOUT,
    _UNAVAILABLE,
    _NO_HOST,
    _UNKNOWN_MODEL,
)
_BY_STATUS = {
    401: _AUTH,
    402: _BALANCE,
    403: _FORBIDDEN,
    404: _UNKNOWN_MODEL,
    408: _TIMEOUT,
    410: _UNKNOWN_MODEL,
    429: _RATE_LIMIT,
    **dict.fromkeys((409, 424, 425, 498, 499, 500, 502, 503, 504, *range(520, 531)), _UNAVAILABLE),
    **dict.fromkeys((400, 413, 422), _REJECTED),
}
# A message quotes the request's own names and paths, which may hold any word.
_QUOTED_NAME = re.compile(r"""(['"`])[\w./:-]+\1|\[\w+\]|\b\w+(?:\.\w+)+""")
# A field's name or path, or a word for something that a request holds.
_PART_OF_REQUEST = re.compile(
    r"\b(param(eter)?|argument|field|propert(y|ies)|schema|message|prompt|content|input|value|role|turn|tool"
    r"|function|image|audio|video|file|document|url|json|format|grammar|template|temperature|context|thinking"
    r"|reasoning|stream(ing)?|body|payload|instruction|conversation|pdf)s?\b"
    r"|\b[a-z]+_[a-z]+|\w\[\d+\]|\w\.\d+\.\w|参数"
)


def provider_error(
    error: Any,
    *,
    status: int | None = None,
    retry_after: str | None = None,
    usage: Usage | None = None,
    advise: bool = True,
) -> ErrorModel:
    """The `ErrorModel` for a provider's error, in the provider's words.

    `error` is the response's body, the error object inside it, or the text of either. `status` is None for
    an error inside an HTTP 200, as in a stream. `advise=False` leaves out the advice on our own options.

    >>> provider_error({"error": {"message": "Your credit balance is too low"}}, status=400).is_outage
    True
    """
    body = read_error_body(error)
    status = status or body.status
    cause = _cause(body, status)
    code = status or next(iter(body.labels), "with an error")
    message = f"{body.metadata.get('provider_name') or 'The provider'} answered {code}: {body.words}"
    if advise and cause.advice:
        message = f"{message.rstrip('.')}. {cause.advice}"
    if isinstance(others := body.availability.get("fallback_models"), list) and others:
        message = f"{message.rstrip('.')}. The provider suggests {', '.join(map(str, others[:5]))}."
    retryable = body.availability.get("retryable")
    return ErrorModel(
        message,
        kind=cause.kind,
        status=status,
        transient=retryable if isinstance(retryable, bool) else cause.transient,
        retry_after=_seconds(retry_after or body.availability.get("retry_after")),
        usage=usage,
    )


def _cause(body: ErrorBody, status: int | None) -> _Cause:
    if cause := _labelled(body, *_BY_LABEL):
        return cause
    by_status = _BY_STATUS.get(status or 0)
    if by_status and by_status not in (_FORBIDDEN, _UNKNOWN_MODEL, _REJECTED):
        return by_status  # Only those three statuses have several meanings.
    if status == 403 and body.metadata.keys() & {"reasons", "flagged_input", "patterns"}:
        return _REFUSED  # Moderation or a guardrail.
    if status == 403 and not _worded(body, *_OUTAGES) and _worded(body, _REFUSED):
        return _REFUSED

    if cause := _labelled(body, _RATE_LIMIT, _TIMEOUT) or _worded(body, *_OUTAGES):
        return cause
    # Ollama calls every error an `api_error`, which for the others is the server's own.
    if (cause := _labelled(body, *_OUTAGES)) and not (status == 400 and body.labels == ["api_error"]):
        return cause
    if by_status is not _REJECTED and status is not None:
        return by_status or _ODD_STATUS
    if cause := _worded(body, _TOO_LONG, _REFUSED, _BAD_SAMPLE) or _by_topic(body):
        return cause
    if by_status is None and not _labelled(body, _LIKE_A_400, _REJECTED):
        return _UNAVAILABLE
    return _REJECTED if status == 413 or _faults_the_request(body) else _ODD_STATUS


def _faults_the_request(body: ErrorBody) -> bool:
    return bool(
        body.parameter not in (None, "model")
        or _names_a_part(body)
        or _labelled(body, _REJECTED)
        or _worded(body, _REJECTED)
    )


def _names_a_part(body: ErrorBody) -> bool:
    return bool(_PART_OF_REQUEST.search(body.words.lower()))


def _labelled(body: ErrorBody, *causes: _Cause) -> _Cause | None:
    """The first of `causes` that one of the error's labels names."""
    return next((cause for cause in causes if set(cause.labels.split()) & set(body.labels)), None)


def _worded(body: ErrorBody, *causes: _Cause) -> _Cause | None:
    """The first of `causes` that the error's message describes."""
    words = _unquoted(body)
    return next((cause for cause in causes if cause.words and re.search(cause.words, words)), None)


def _by_topic(body: ErrorBody) -> _Cause | None:
    """The outage that the error's message touches on, unless it names a part of the request."""
    if _names_a_part(body):
        return None
    words = _unquoted(body)
    return next((cause for cause in _OUTAGES if cause.topics and re.search(cause.topics, words)), None)


def _unquoted(body: ErrorBody) -> str:
    return " ".join(_QUOTED_NAME.sub("_", message) for message in body.messages).lower()


def _seconds(retry_after: Any) -> float | None:
    """The wait that a Retry-After value asks for. It is a number of seconds or a date."""
    if retry_after is None:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        return max(0.0, seconds) if math.isfinite(seconds := float(retry_after)) else None

    from email.utils import parsedate_to_datetime

    with suppress(TypeError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(str(retry_after)).timestamp() - time.time())
    return None
