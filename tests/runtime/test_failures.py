"""Which errors are about the request, in each provider family's shape."""

import json

import pytest

from agentroute import Agent, ErrorModel
from agentroute.models.failures import provider_error
from agentroute_harness import use_cassette
from tests.support.server import Raw, sse


def openrouter(message, **metadata):
    return {"error": {"message": message, "metadata": metadata}}


def openai(message, code=None, type="invalid_request_error"):
    return {"error": {"message": message, "type": type, "param": None, "code": code}}


def anthropic(message, type="invalid_request_error", **more):
    return {"type": "error", "error": {"type": type, "message": message, **more}}


def gemini(message, status="INVALID_ARGUMENT", **detail):
    return [{"error": {"code": 400, "message": message, "status": status, "details": [detail]}}]


def xai(message):
    return {"code": "Client specified an invalid argument", "error": message}


def bedrock(message, type="ValidationException"):
    return {"__type": f"com.amazon.bedrock#{type}", "message": message}


NO_CREDIT = anthropic("Your credit balance is too low to access the Anthropic API.")
OUTAGES = [
    (NO_CREDIT, "balance"),
    (anthropic("You have reached your specified API usage limits."), "balance"),
    (anthropic("This organization has been disabled."), "auth"),
    (anthropic("?", "billing_error"), "balance"),
    (anthropic("?", "authentication_error"), "auth"),
    (anthropic("?", "permission_error"), "auth"),
    (anthropic("?", "timeout_error"), "timeout"),
    (anthropic("?", "overloaded_error"), "unavailable"),
    (anthropic("?", error_type="payment_required"), "balance"),
    (openrouter("?", error_type="token_limit_exceeded"), "balance"),
    (openrouter("?", limit_source="openrouter_in_flight_budget"), "rate_limit"),
    (openrouter("Provider returned error", raw=json.dumps(NO_CREDIT)), "balance"),
    (openrouter("Key limit exceeded (total limit)"), "balance"),
    (openrouter("No endpoints found matching your data policy"), "unavailable"),
    (openai("?", "billing_hard_limit_reached"), "balance"),
    (openai("?", "invalid_api_key"), "auth"),
    (openai("?", "unsupported_country_region_territory"), "unavailable"),
    (openai("Your organization must be verified to stream this model."), "auth"),
    (openai("Request too large on tokens per minute", "rate_limit_exceeded", "tokens"), "rate_limit"),
    ({"error": {"code": "server_error"}, "error_type": "authentication"}, "auth"),
    (gemini("?", reason="API_KEY_INVALID"), "auth"),
    (gemini("API key expired. Please renew the API key."), "auth"),
    (gemini("User location is not supported for the API use.", "FAILED_PRECONDITION"), "unavailable"),
    (gemini("Check your plan and billing details.", "RESOURCE_EXHAUSTED"), "rate_limit"),
    (gemini("?", "DEADLINE_EXCEEDED"), "timeout"),
    (xai("Incorrect API key provided: xa***. You can obtain an API key from https://console.x.ai."), "auth"),
    (xai("Your newly created team doesn't have any credits yet."), "balance"),
    (bedrock("?", "ServiceQuotaExceededException"), "balance"),
    (bedrock("?", "ModelNotReadyException"), "unavailable"),
    (bedrock("The provided model identifier is invalid."), "unknown_model"),
    ({"message": "The security token included in the request is expired"}, "auth"),
    ({"throttlingException": {"message": "Too many tokens, please wait."}}, "rate_limit"),
    ({"error": "model requires more system memory (9 GiB) than is available"}, "unavailable"),
    ({"error": "server busy, please try again. maximum pending requests exceeded"}, "unavailable"),
    ({"error": 'model "qwen3" not found, try pulling it first'}, "unknown_model"),
    ({"error": "this model requires a subscription, upgrade for access"}, "balance"),
    ("upstream request timeout", "timeout"),
    # These have no label or wording that is listed, so their topic decides.
    (openai("Your wallet is empty."), "balance"),
    (openai("余额不足"), "balance"),
    (anthropic("OAuth token has expired."), "auth"),
    (openai("Your IP address is not on the list."), "auth"),
    (openai("Daily limit reached for free models."), "rate_limit"),
    (openai("There are no healthy deployments for this model"), "unavailable"),
    (openai("The model `x` has been deprecated."), "unknown_model"),
    (openai("Your account was flagged for unusual activity"), "auth"),
    ({"detail": "Function id '87ea': DEGRADED function cannot be invoked"}, "unavailable"),
    # And these have no topic either. Nothing in them faults the request.
    (openrouter("Provider returned error", raw="ERROR"), "unavailable"),
    ({"error": "Model is unloaded."}, "unavailable"),
    (openai("The product is not activated.", "invalid_parameter_error"), "unavailable"),
    (anthropic("We have updated our Consumer Terms. Accept them to continue."), "unavailable"),
    ({"error": {"code": "1234", "message": "网络错误"}}, "unavailable"),
    ("<html><body>Request blocked.</body></html>", "unavailable"),
]


@pytest.mark.parametrize(("body", "kind"), OUTAGES)
def test_the_account_and_the_service_are_outages_under_any_status(body, kind):
    assert provider_error(body, status=400).kind == provider_error(json.dumps(body)).kind == kind
    for status in (None, 400, 403, 404, 422, 429, 500):
        assert provider_error(body, status=status).is_outage


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (400, openai("Invalid schema for function 'billing': 'quota' is not an object."), "rejected"),
        (400, anthropic("tools.0.input_schema.properties.billing: Input should be an object"), "rejected"),
        (400, gemini("parameters.properties[billing].items: missing field."), "rejected"),
        (400, openai("Unknown parameter: 'timeout'."), "rejected"),
        (400, openai("Invalid token id in logit_bias"), "rejected"),
        (400, openai("The image at this URL has expired, and the server could not load it."), "rejected"),
        (400, openai("?", "unsupported_value"), "rejected"),
        (400, openai("gemma3:latest does not support tools", type="api_error"), "rejected"),
        (400, anthropic("A maximum of 100 pages may be provided."), "rejected"),
        (413, "", "rejected"),
        (400, openai("This model does not support assistant prefill."), "rejected"),
        (400, openai("seed is out of range"), "rejected"),
        (400, {"error": {"message": "No.", "param": "seed"}}, "rejected"),
        (400, {"base_resp": {"status_code": 2013, "status_msg": "invalid params"}}, "rejected"),
        (400, openai("Violated guardrail policy"), "refused"),
        (400, gemini("Function call is missing a thought_signature."), "rejected"),
        (400, bedrock("Input is too long for requested model."), "context_length"),
        (400, xai("This model's maximum prompt length is 131072."), "context_length"),
        (400, {"error": "invalid tool call arguments"}, "rejected"),
        (400, anthropic("?", error_type="refusal"), "refused"),
        (400, openrouter("?", error_type="content_policy_violation"), "refused"),
        (403, openrouter("Request blocked: prompt injection", patterns=["billing"]), "refused"),
        (
            403,
            anthropic("Request blocked: prompt injection patterns detected", "permission_error"),
            "refused",
        ),
        (404, openrouter("?", error_type="image_not_found"), "rejected"),
        (422, {"detail": [{"loc": ["body", "top_k"], "msg": "Extra inputs are not permitted"}]}, "rejected"),
        (None, anthropic("messages: at least one message is required"), "rejected"),
    ],
)
def test_errors_about_the_request(status, body, kind):
    error = provider_error(body, status=status)

    assert (error.kind, error.is_outage) == (kind, False)


@pytest.mark.parametrize("status", [None, 301, 400, 422, 405, 409, 451, 501])
def test_an_error_that_says_nothing_of_the_request_is_an_outage(status):
    assert provider_error({"error": {"type": "novel", "message": "oh"}}, status=status).is_outage


@pytest.mark.parametrize("status", range(520, 525))
def test_cloudflare_failing_to_reach_the_origin_is_retried(status):
    assert provider_error("<html>", status=status).transient


@pytest.mark.parametrize("answer", [Raw(NO_CREDIT, 400), Raw(NO_CREDIT), sse(NO_CREDIT, done=False)])
def test_a_run_meets_an_empty_account(failure, server, answer):
    error = failure(answer)

    assert (error.kind, len(server.requests)) == ("balance", 1)
    assert "credit balance is too low to access the Anthropic API. Add credit" in str(error)


@pytest.mark.parametrize(
    "answer",
    [
        Raw(NO_CREDIT, 400),
        sse(anthropic("?", "billing_error"), done=False),
        Raw("{}", 503, {"Content-Length": str(2**30)}),
    ],
)
def test_an_empty_account_or_an_oversized_error_leaves_a_recording_as_it_was(server, tmp_path, answer):
    agent, path = Agent("a", model="m"), tmp_path / "c.yaml"
    with use_cassette(path, record="missing"):
        agent.run("hi")
    before = path.read_bytes()
    server.answer = answer

    with pytest.raises(ErrorModel), use_cassette(path, record="all"):
        agent.run("hi")

    assert path.read_bytes() == before


def test_the_advice_fits_the_cause():
    retired = {"message": "No endpoints found for a/b.", "availability": {"fallback_models": ["a/c"]}}

    assert str(provider_error(retired, status=404)).endswith("The provider suggests a/c.")
    assert "privacy settings" in str(provider_error("No endpoints found matching your policy", status=404))
    assert "API key" not in str(provider_error("This model is not available in your region.", status=403))
    assert str(provider_error("no", status=401, advise=False)) == "The provider answered 401: no"


def test_a_400_that_gives_no_reason_is_not_blamed_on_the_request(server):
    server.script(Raw("", status=400))

    with pytest.raises(ErrorModel) as raised:
        Agent("a", model="m").run("Hi")

    assert raised.value.kind == "unavailable"
