"""A child's request to Bedrock. It signed the proxy's address, so the real one has to be signed anew."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from ..calls import current
from ..cassettes.cassette import Cassette
from ..cassettes.errors import ErrorCassette
from ..http.traffic import split_url
from ..providers.aws_signing import signed_with
from ..providers.messages import Headers, HttpRequest, header, without
from .variables import REGION

_SCOPE = re.compile(r"AWS4-HMAC-SHA256 Credential=[^/]+/\d+/([a-z0-9-]+)/")


def for_aws(
    method: str, url: str, headers: Headers, body: bytes, environment: Mapping[str, str]
) -> tuple[str, Headers]:
    """The URL and the headers with which AWS would accept the request. Any other's come back as they are."""
    scope = _SCOPE.match(header(headers, "authorization"))
    if REGION in url:
        region = scope[1] if scope else environment.get("AWS_REGION") or environment.get("AWS_DEFAULT_REGION")
        if not region:
            raise ValueError("Set AWS_REGION, so that agentroute's proxy knows where Bedrock is.")
        url = url.replace(REGION, region, 1)
    if not scope:
        return url, headers
    if not _may_be_sent():  # Looking for credentials can take the network, and a replay needs none.
        return url, without(headers, "authorization")
    request = HttpRequest(method, split_url(url), headers, body)
    return url, signed_with(request, _credentials(environment)).headers


def _may_be_sent() -> bool:
    try:
        cassette = current.cassette()
    except current.NoActiveBlock:
        return False
    return cassette.is_recording if isinstance(cassette, Cassette) else not current.scripts.everywhere()


def _credentials(environment: Mapping[str, str]) -> Any:
    """The key in the child's environment, or else that of its profile."""
    try:
        from botocore.credentials import Credentials
    except ImportError:
        raise ErrorCassette(
            "Recording a subprocess's calls to Bedrock needs botocore, to sign them: pip install botocore."
        ) from None
    key, secret = environment.get("AWS_ACCESS_KEY_ID"), environment.get("AWS_SECRET_ACCESS_KEY")
    if key and secret:
        return Credentials(key, secret, environment.get("AWS_SESSION_TOKEN"))
    return _credentials_of_profile(environment.get("AWS_PROFILE")).get_frozen_credentials()


@cache
def _credentials_of_profile(profile: str | None) -> Any:
    from botocore.session import Session

    if (found := Session(profile=profile).get_credentials()) is None:
        raise ErrorCassette(
            "agentroute's proxy has no AWS key to sign a subprocess's call with. "
            "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return found
