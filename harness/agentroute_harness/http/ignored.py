"""Hosts whose requests are no part of a test: tracing, and what libraries download once."""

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
)
_DOWNLOADS = (
    r"(cdn-lfs[\w-]*\.)?huggingface\.co",
    r"(.+\.)?(cdn-lfs[\w-]*|cdn|xethub)\.hf\.co",
    r"openaipublic\.blob\.core\.windows\.net",
    r"chroma-onnx-models\.s3\.amazonaws\.com",
)
# These hosts serve much else.
_PATHS = (
    r"api\.openai\.com/v1/traces/ingest",
    r"raw\.githubusercontent\.com/(BerriAI/litellm|nltk/nltk_data|pydantic/genai-prices)",
)
_WELL_KNOWN = re.compile(f"({'|'.join((*_TRACING, *_DOWNLOADS, *_PATHS))})(/|$)")


def is_well_known(url: SplitResult) -> bool:
    """Whether `url` is one that is passed through by default."""
    return bool(_WELL_KNOWN.match(f"{url.hostname}{url.path}"))


def is_listed(url: SplitResult, hosts: Iterable[str]) -> bool:
    """Whether one of `hosts` names the host of `url`. It may have a port, and `*` for any text."""
    names = (url.hostname or "", url.netloc)
    return any(name == host.lower() or fnmatchcase(name, host.lower()) for host in hosts for name in names)
