"""The hook on botocore's signer, by which a request whose model is swapped can be signed again."""

from __future__ import annotations

from typing import Any

from ..providers.aws_signing import note_credentials

__tracebackhide__ = True


def add_auth(original: Any, signer: Any, request: Any) -> Any:
    if signer.credentials is not None:
        note_credentials(signer.credentials)
    return original(signer, request)
