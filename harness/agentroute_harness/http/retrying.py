"""Getting the harness's errors past SDKs that sleep and try again on an exception that they do not know."""

from __future__ import annotations

import json
import sys

from ..providers.messages import Headers, header
from .messages import Answer

__tracebackhide__ = True


def past_retries(error: Exception, headers: Headers) -> Answer:
    """Raise `error` if the client will let it through, or else put it in a response that is not retried.

    The openai SDK lets it through from version 3, and the anthropic SDK from version 2 if it is of its own
    class. Their older versions, and other SDKs made by the same generator, never do. Nor does botocore.
    """
    name = type(error).__name__
    if header(headers, "amz-sdk-invocation-id"):
        body = json.dumps({"message": str(error)}).encode()
        return Answer(
            400, "Bad Request", [("content-type", "application/json"), ("x-amzn-errortype", name)], [body]
        )
    major = header(headers, "x-stainless-package-version").partition(".")[0]
    anthropic = sys.modules.get("anthropic") if header(headers, "anthropic-version") else None
    if major.isdecimal() and int(major) < (2 if anthropic else 3):
        body = json.dumps({"error": {"type": name, "message": str(error)}}).encode()
        final = [("content-type", "application/json"), ("x-should-retry", "false")]
        return Answer(400, "Bad Request", final, [body])
    if anthropic:
        bases = type(error), anthropic.AnthropicError
        both = type(name, bases, {"__reduce__": lambda _: error.__reduce__()})(*error.args)
        vars(both).update(vars(error))
        raise both from None
    raise error from None
