import ipaddress
import os
import sys

import pytest

from tests.frameworks.model import Model
from tests.support.project import Project

_model = Model()
_outside = []

# Frameworks read these as they are imported, so they are set once, before any is.
for name in [name for name in os.environ if name.startswith(("AGENTROUTE_", "AWS_", "GITHUB_"))]:
    del os.environ[name]
os.environ |= {
    "AGENTROUTE_BASE_URL": f"{_model.url}/v1",
    "OPENAI_BASE_URL": f"{_model.url}/v1",
    "OPENAI_API_BASE": f"{_model.url}/v1",
    "GOOGLE_GEMINI_BASE_URL": _model.url,
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": _model.url,
    "OLLAMA_HOST": _model.url,
    "OPENAI_API_KEY": "not-a-real-key",
    "GOOGLE_API_KEY": "not-a-real-key",
    "AWS_ACCESS_KEY_ID": "TESTKEYID",
    "AWS_SECRET_ACCESS_KEY": "not-a-real-signing-secret",
    "AWS_DEFAULT_REGION": "us-east-1",
    # No telemetry, and no downloads.
    "AWS_EC2_METADATA_DISABLED": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


def _stay_on_loopback(event, arguments):
    """Stops a framework that looks for any other host, before the question leaves this machine."""
    if event == "socket.getaddrinfo" and arguments[0] not in (None, "localhost", b"localhost"):
        host = os.fsdecode(arguments[0])
        if not (host[0].isdigit() and ipaddress.ip_address(host).is_loopback):
            _outside.append(host)
            raise OSError(f"These tests reach no host but loopback, and something asked for {host}.")


sys.addaudithook(_stay_on_loopback)


@pytest.fixture
def model():
    _model.start()
    _model.reset([])
    _outside.clear()
    yield _model
    assert not _outside


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
