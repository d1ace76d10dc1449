"""What OpenAI's chat completions and its Responses API have in common."""

from __future__ import annotations

import re
from urllib.parse import unquote

from ..transcript.model import RequestConfig
from .base import ChatProvider
from .messages import Headers, HttpRequest
from .reading import UNMATCHED, Json, new_config, other_fields

_DEPLOYMENT = re.compile(r"(?<=/deployments/)[^/]+")
_ERRORS = {
    401: ("invalid_request_error", "invalid_api_key"),
    402: ("insufficient_quota", "insufficient_quota"),
    404: ("invalid_request_error", "model_not_found"),
    429: ("rate_limit_error", "rate_limit_exceeded"),
}


def deployment_in(path: str) -> str | None:
    """The Azure deployment that a path names. It decides which model answers, whatever the body says."""
    found = _DEPLOYMENT.search(path)
    return unquote(found[0]) if found else None


def error_body(status: int, message: str) -> Json:
    kind, code = _ERRORS.get(status, ("server_error" if status >= 500 else "invalid_request_error", None))
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


class OpenAIProvider(ChatProvider):
    """The base of both APIs, which many other companies and local servers speak too."""

    agent = "openai"
    hosts = (
        r"(.+\.)?(api\.openai\.com|openrouter\.ai)|.+\.(openai|cognitiveservices|services\.ai)\.azure\.com"
        r"|api\.(groq|deepseek|cohere|voyageai|deepinfra|githubcopilot)\.com|api\.together\.xyz"
        r"|api\.(x|z|mistral|together|fireworks|cerebras|perplexity|moonshot|sambanova|cohere|jina)\.ai"
        r"|router\.huggingface\.co|models\.github\.ai|ai-gateway\.vercel\.sh|integrate\.api\.nvidia\.com"
    )

    def new_config(self, api: str, *taken: str) -> RequestConfig:
        """A config with the model, and as settings each field that the API has not `taken` for itself."""
        settings = other_fields(self.body, "model", "tools", *taken, *UNMATCHED)
        if deployment := deployment_in(self.request.url.path):
            settings["deployment"] = deployment
        return new_config(api, self.body.get("model"), settings)

    def with_model(self, name: str) -> HttpRequest:
        if not self.body.get("model") or deployment_in(self.request.url.path):
            raise ValueError("this call does not choose its model in the request's body")
        # `models` is OpenRouter's list of fallbacks, any of which might answer instead.
        body = {key: value for key, value in self.body.items() if key != "models"}
        return self.request.with_json(body | {"model": name})

    def write_error(self, status: int, message: str) -> tuple[Json, Headers]:
        return error_body(status, message), []
