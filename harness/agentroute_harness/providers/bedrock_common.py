"""What the operations of Amazon Bedrock have in common: addresses, signing and errors."""

from __future__ import annotations

import re
from abc import abstractmethod
from typing import Any
from urllib.parse import SplitResult, quote, unquote

from agentroute.errors import ErrorModel
from agentroute.models.error_bodies import as_dict

from .base import ChatProvider
from .messages import Headers, HttpRequest, HttpResponse, header
from .reading import Json

HOSTS = r"(.+\.)?bedrock-(runtime|agent-runtime|mantle)(-fips)?\.[\w-]+\.((vpce\.)?amazonaws\.com|api\.aws)"
KEPT_HEADERS = ("x-amzn-errortype", "x-amzn-bedrock-input-token-count", "x-amzn-bedrock-output-token-count")

_PATH = re.compile(
    r"/model/(?P<model>.+)/(?P<operation>converse|invoke)(?P<stream>-stream|-with-response-stream)?$"
)
_ERROR_NAMES = {
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}


def parse_path(url: SplitResult) -> re.Match[str] | None:
    """The `model`, the `operation` and whether to `stream`, which Bedrock takes from the path."""
    return _PATH.search(url.path)


class BedrockProvider(ChatProvider):
    """The base of the operations at `/model/MODEL/OPERATION`, on any host."""

    hosts = HOSTS
    kept_headers = KEPT_HEADERS

    def __init__(self, request: HttpRequest, body: Json) -> None:
        super().__init__(request, body)
        [self._path] = _PATH.finditer(request.url.path)

    @classmethod
    @abstractmethod
    def operation(cls) -> str: ...

    @classmethod
    def owns(cls, url: SplitResult) -> bool:
        path = parse_path(url)
        return path is not None and path["operation"] == cls.operation()

    @property
    def model(self) -> str:
        return unquote(self._path["model"])

    @property
    def is_streamed(self) -> bool:
        return bool(self._path["stream"])

    def with_model(self, name: str) -> HttpRequest:
        path, (start, end) = self.request.url.path, self._path.span("model")
        return self.request.with_path(path[:start] + quote(name, safe="") + path[end:])

    def read_error(self, body: Any, response: HttpResponse) -> ErrorModel:
        labelled = {"__type": header(response.headers, "x-amzn-errortype")} | (
            as_dict(body) or {"message": body}
        )
        return super().read_error(labelled, response)

    def write_error(self, status: int, message: str) -> tuple[Json, Headers]:
        name = _ERROR_NAMES.get(status, "InternalServerException" if status >= 500 else "ValidationException")
        return {"message": message}, [("x-amzn-errortype", name)]
