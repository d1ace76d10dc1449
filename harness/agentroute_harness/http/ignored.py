"""Requests that are no part of a test: tracing, and what libraries download once."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import SplitResult

_TRACING = (
    r"(.+\.)?api\.smith\.langchain\.com",
    r"(.+\.)?cloud\.langfuse\.com",
    r"logfire(-\w+)?\.pydantic\.dev",
    r"(api|www)\.braintrust\.dev",
    r"(otlp|app\.phoenix)\.arize\.com",
    r"(api|trace)\.wandb\.ai",
    r"(api|otlp)\.agentops\.ai",
    r"api\.traceloop\.com",
    r"www\.comet\.com",
    r"api\.honeycomb\.io",
    r"telemetry\.crewai\.com",
    r".+\.ingest(\.\w+)?\.sentry\.io",
    r"(app|\w+\.i)\.posthog\.com",
    r"api\.openai\.com/v1/traces/ingest",
)
_DOWNLOADS = (
    r"(cdn-lfs[\w-]*\.)?huggingface\.co",
    r"(.+\.)?(cdn-lfs[\w-]*|cdn|xethub)\.hf\.co",
    r"openaipublic\.blob\.core\.windows\.net",
    r"chroma-onnx-models\.s3\.amazonaws\.com",
    r"raw\.githubusercontent\.com/(BerriAI/litellm|nltk/nltk_data|pydantic/genai-prices)",
)
_TRACING_ADDRESS = re.compile(f"({'|'.join(_TRACING)})(/|$)")
_DOWNLOAD_ADDRESS = re.compile(f"({'|'.join(_DOWNLOADS)})(/|$)")

# The same hosts hold an application's own data, such as its prompts. These tell the two apart by the path.
_TRACER_SET_UP = re.compile(r".*[/_](info|version|ping|health|projects?|sessions|settings|config)/?")
_APPLICATION_DATA = re.compile(
    r"[/_-](prompts?|commits|repos|datasets?|examples|flags|decide|variables|query|search|read|invoke|delete"
    r"|proxy|gateway|playground|completions|eval)([/_-]|$)"  # These last run a model.
)
_HUB_SEARCH = re.compile(r"/api/(models|datasets|spaces|collections|(daily_)?papers)(/search)?/?")
_HUB_FILE_LIST = re.compile(r"/api/.+/paths-info/.+")


def passes_by_default(method: str, url: SplitResult) -> bool:
    """Whether a request is a tracer's or a download, at a well-known host."""
    address, path = f"{url.hostname}{url.path}", url.path
    is_read = method in ("GET", "HEAD")
    if _DOWNLOAD_ADDRESS.match(address):
        return not _HUB_SEARCH.fullmatch(path) if is_read else bool(_HUB_FILE_LIST.fullmatch(path))
    if not _TRACING_ADDRESS.match(address) or _APPLICATION_DATA.search(path):
        return False
    return bool(_TRACER_SET_UP.fullmatch(path)) if is_read else method != "DELETE"


def is_listed(url: SplitResult, hosts: Iterable[str]) -> bool:
    """Whether one of `hosts` names the host of `url`. It may have a port, and `*` for any text."""
    names = (url.hostname or "", url.netloc)
    return any(name == host.lower() or fnmatchcase(name, host.lower()) for host in hosts for name in names)
