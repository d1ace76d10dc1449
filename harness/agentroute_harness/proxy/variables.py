"""The environment variables that point SDKs at the proxy, and the address that each one stands for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from agentroute.models.endpoints import OPENROUTER, ollama_url

from ..http.guard import sells_models

BEDROCK = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
REGION = "{region}"
"""Stands in Bedrock's default address until a request shows which region it is for."""

_ANTHROPIC = "https://api.anthropic.com"
# The variables that name one server, and its address when none is set. Clients read them in different
# orders, so one that is not set takes the address of another that is.
_DEFAULTS = {
    ("AGENTROUTE_BASE_URL",): OPENROUTER,
    ("OPENAI_BASE_URL", "OPENAI_API_BASE"): "https://api.openai.com/v1",
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"): _ANTHROPIC,
    ("GOOGLE_GEMINI_BASE_URL",): "https://generativelanguage.googleapis.com",
    ("GEMINI_API_BASE",): "https://generativelanguage.googleapis.com/v1beta",
    ("OPENROUTER_API_BASE",): OPENROUTER,
    ("OLLAMA_API_BASE",): "http://localhost:11434",
    ("CEREBRAS_API_BASE",): "https://api.cerebras.ai/v1",
    ("DEEPSEEK_API_BASE",): "https://api.deepseek.com/beta",
    ("FIREWORKS_API_BASE",): "https://api.fireworks.ai/inference/v1",
    ("GROQ_API_BASE",): "https://api.groq.com/openai/v1",
    ("GROQ_BASE_URL",): "https://api.groq.com",
    ("MISTRAL_API_BASE",): "https://api.mistral.ai/v1",
    ("PERPLEXITY_API_BASE",): "https://api.perplexity.ai",
    ("TOGETHER_AI_API_BASE",): "https://api.together.xyz/v1",
    ("XAI_API_BASE",): "https://api.x.ai/v1",
}
_NAMES_A_SERVER = re.compile(r"\w+_(API_BASE|BASE_URL|ENDPOINT)")
_HOST = re.compile(r"https?://([^/:@]+)")


def upstreams(environment: Mapping[str, str]) -> dict[str, str]:
    """For each variable that a child is given, where its requests would have gone in `environment`."""
    found = {name: value for name, value in environment.items() if _names_a_model_host(name, value)}
    for names, default in _DEFAULTS.items():
        shared = next(filter(None, map(environment.get, names)), default)
        found |= {name: environment.get(name) or shared for name in names}
    found[BEDROCK] = (
        environment.get(BEDROCK)
        or environment.get("AWS_ENDPOINT_URL")
        or f"https://bedrock-runtime.{REGION}.amazonaws.com"
    )
    try:
        found["OLLAMA_HOST"] = ollama_url(environment.get("OLLAMA_HOST", "")).removesuffix("/v1")
    except ValueError:
        found["OLLAMA_HOST"] = environment["OLLAMA_HOST"]  # It fails only a child that uses it.
    return {name: address.strip().rstrip("/") for name, address in found.items()}


def pointing_at(proxy: str, environment: Mapping[str, str], names: Mapping[str, str]) -> dict[str, str]:
    """`environment`, with each of `names` set to an address of its own under `proxy`."""
    changed = {**environment, **{name: f"{proxy}/{name}" for name in names}}
    if any(name.lower() in ("http_proxy", "all_proxy") for name in environment):
        # A company's proxy could not reach this machine's loopback, and must not be shown the token.
        exempt = environment.get("no_proxy") or environment.get("NO_PROXY") or ""
        if exempt != "*":
            changed["no_proxy"] = changed["NO_PROXY"] = f"{exempt},{urlsplit(proxy).hostname}".lstrip(",")
    return changed


def full_url(upstream: str, target: str) -> str:
    """The URL of a request that added `target`, a path and a query, to a variable's address."""
    if upstream == _ANTHROPIC and not target.startswith("/v1/"):
        return f"{upstream}/v1{target}"  # For the Vercel AI SDK, the version is a part of the base URL.
    return upstream + target


def _names_a_model_host(name: str, value: str) -> bool:
    """Whether this is a variable such as AZURE_OPENAI_ENDPOINT, which has no default to go by."""
    host = _HOST.match(value) if _NAMES_A_SERVER.fullmatch(name) else None
    return bool(host and sells_models(host[1]))
