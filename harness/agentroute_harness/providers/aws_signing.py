"""Signing a request to AWS again once it has been changed, since the signature covers its URL and body."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from .messages import HttpRequest, header, without

_SIGNATURE = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>[^/]+)/\d+/(?P<region>[^/]+)/(?P<service>[^/]+)/"
)
_credentials: dict[str, Any] = {}
"""botocore's credentials by access key, as this process's own clients used them. They are never written."""


def note_credentials(credentials: Any) -> None:
    """Remember botocore credentials, with which a client is signing a request."""
    _credentials[credentials.access_key] = credentials


def signed_again(request: HttpRequest) -> HttpRequest:
    """`request`, signed by the key that signed it before. One that was not signed is returned as it is.

    Raises ValueError if that key is not known.
    """
    signature = _SIGNATURE.match(header(request.headers, "authorization"))
    if not signature:
        return request
    if signature["key"] not in _credentials:
        raise ValueError(
            "its AWS signature covers the model's name, and was not made by botocore in this process"
        )
    return signed_with(request, _credentials[signature["key"]])


def signed_with(request: HttpRequest, credentials: Any) -> HttpRequest:
    """`request`, which has a signature, with one by botocore's `credentials` in its place."""
    signature = _SIGNATURE.match(header(request.headers, "authorization"))
    assert signature
    note_credentials(credentials)

    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest

    headers = without(request.headers, "authorization", "x-amz-date", "x-amz-security-token")
    to_sign = [(name, value) for name, value in headers if re.match("(?i)x-amz|content-type", name)]
    unsigned = AWSRequest(request.method, request.url.geturl(), dict(to_sign), request.body)
    SigV4Auth(credentials, signature["service"], signature["region"]).add_auth(unsigned)
    others = [each for each in headers if each not in to_sign]
    return replace(request, headers=[*others, *unsigned.headers.items()], is_changed=True)
