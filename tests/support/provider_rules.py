"""What providers refuse in a chat-completions request. Each rule names its source.

A model's family is read from its name. A rule that several families share holds for every name, since any
agent may fall back to one of them. This file shares no code with the client that it checks.
"""

import hashlib
import json
import re
from copy import deepcopy
from itertools import pairwise

RULES = []
ANY = ""
CLAUDE_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}
BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
BOUNDS |= {"minLength", "maxLength", "maxItems", "uniqueItems"}

# Names without a vendor are those of a provider's own server, and not OpenRouter's.
CLAUDE = "claude"
OPENAI = r"(^|/)(gpt|o\d)"
MISTRAL = "stral|mixtral"
OWN_GEMINI = "^gemini-[3-9]"
OWN_DEEPSEEK = "^deepseek-"
OWN_GROQ = "^llama-"


def broken_rule(request, reasons):
    """The provider's complaint about `request`, or None. `reasons` says whether its models have reasoned."""
    for check in RULES:
        if re.search(check.models, str(request.get("model"))) and (reasons or not check.needs_reasoning):
            for complaint in check(request):
                return complaint
    return None


def with_reasoning(request, completion):
    """`completion` with the reasoning that the requested model would have added."""
    completion, model = deepcopy(completion), request["model"]
    message = completion["choices"][0]["message"]
    if re.search(CLAUDE, model):
        signature = _signature(request, len(request["messages"]))
        detail = {"type": "reasoning.text", "text": "Hm.", "format": "anthropic-claude-v1", "index": 0}
        message["reasoning_details"] = [detail | {"signature": signature}]
    elif re.search(OWN_DEEPSEEK, model):
        message["reasoning_content"] = "Hm."
    elif re.search(OWN_GEMINI, model) and message.get("tool_calls"):
        message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "c2lnbmVk"}}
    return completion


def rule(models, source, needs_reasoning=False):
    """Register a function that yields a complaint for each way in which a request breaks one rule."""

    def register(check):
        check.models, check.source, check.needs_reasoning = models, source, needs_reasoning
        RULES.append(check)
        return check

    return register


# Schemas


@rule(ANY, "https://github.com/AnswerDotAI/toolslm/pull/85")
def arrays_have_items(request):
    for schema in [*_parameters(request), _output_schema(request)]:
        for node in _nodes(schema):
            if node.get("type") == "array" and not isinstance(node.get("items"), dict):
                yield "Invalid schema: array schema missing items."


@rule(ANY, "https://json-schema.org/draft/2020-12/json-schema-core")
def references_lead_somewhere(request):
    for schema in [*_parameters(request), _output_schema(request)]:
        for reference in (node["$ref"] for node in _nodes(schema) if "$ref" in node):
            target = schema
            for step in reference.split("/")[1:]:
                target = target.get(step) if isinstance(target, dict) else None
            if target is None:
                yield f"Invalid schema: reference to {reference} was not found."


@rule(ANY, "https://github.com/makenotion/notion-mcp-server/issues/341")
def parameters_are_no_union(request):
    if any(schema.keys() & {"anyOf", "oneOf", "allOf"} for schema in _parameters(request)):
        yield "input_schema does not support oneOf, allOf, or anyOf at the top level"


@rule(CLAUDE, "https://platform.claude.com/docs/en/build-with-claude/structured-outputs")
def output_objects_are_closed(request):
    for node in _nodes(_output_schema(request)):
        if node.get("type") == "object" and node.get("additionalProperties") is not False:
            yield "output_config.format.schema: 'additionalProperties' must be explicitly set to false"


@rule(CLAUDE, "https://github.com/sherifkozman/the-llm-council/pull/55")
def output_has_no_bounds(request):
    for node in _nodes(_output_schema(request)):
        if node.keys() & BOUNDS or node.get("minItems", 0) > 1:
            yield "output_config.format.schema: bounds are not supported"


@rule(CLAUDE, "The anthropic SDK 2.25, lib/_parse/_transform.py")
def output_has_known_types_and_formats(request):
    for node in _nodes(_output_schema(request)):
        if not node.keys() & {"type", "anyOf", "allOf", "enum", "const", "$ref"}:
            yield "output_config.format.schema: a schema must have a type"
        if node.get("format", "date") not in CLAUDE_FORMATS:
            yield f"output_config.format.schema: format {node['format']} is not supported"


@rule(
    CLAUDE,
    "https://platform.claude.com/docs/en/build-with-claude/structured-outputs#schema-complexity-limits",
)
def output_is_simple(request):
    nodes = list(_nodes(_output_schema(request)))
    optional = sum(len(node.get("properties", {}).keys() - node.get("required", [])) for node in nodes)
    if optional > 24 or sum("anyOf" in node for node in nodes) > 16 or any("$ref" in node for node in nodes):
        yield "output_config.format.schema: the schema is recursive or too complex"


@rule(OWN_DEEPSEEK, "pydantic-ai 2.85, providers/deepseek.py")
def no_json_schema(request):
    if _output_schema(request):
        yield "This response_format type is unavailable now"


@rule(f"gemini|{OWN_GROQ}", "https://github.com/vercel/ai/pull/16540")
def no_format_beside_tools(request):
    if request.get("tools") and request.get("response_format"):
        yield "json mode cannot be combined with tool/function calling"


@rule("glm", "https://github.com/zed-industries/zed/issues/36094")
def no_tool_choice(request):
    if request.get("tool_choice", "auto") != "auto":
        yield "No endpoints found that support the provided 'tool_choice' value."


# Call ids


@rule(CLAUDE, "https://github.com/farion1231/cc-switch/issues/1181")
def ids_are_plain(request):
    if not all(re.fullmatch("[a-zA-Z0-9_-]+", call["id"]) for call in _calls(request)):
        yield "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"


@rule(MISTRAL, "https://github.com/openclaw/openclaw/issues/52548")
def ids_have_nine_characters(request):
    if not all(re.fullmatch("[a-zA-Z0-9]{9}", call["id"]) for call in _calls(request)):
        yield "Tool call id must be a-z, A-Z, 0-9, with a length of 9."


@rule(OPENAI, "https://github.com/vercel/ai/issues/5171")
def ids_are_short(request):
    if any(len(call["id"]) > 40 for call in _calls(request)):
        yield "Invalid 'tool_calls[0].id': string too long. Expected a string with maximum length 40."


# History


@rule(ANY, "https://openrouter.ai/docs/guides/features/tool-calling")
def calls_and_results_pair_up(request):
    waiting = []
    for message in [*request["messages"], {}]:
        if message.get("role") != "tool":
            if waiting:
                yield f"These tool_call_ids did not have response messages: {waiting}"
            waiting = [call["id"] for call in message.get("tool_calls") or []]
        elif message.get("tool_call_id") in waiting:
            waiting.remove(message["tool_call_id"])
        else:
            yield "A message with role 'tool' must be a response to a preceding message with 'tool_calls'."


@rule(ANY, "https://github.com/ollama/ollama/blob/fb30760/openai/openai.go#L779")
def arguments_are_json_objects(request):
    for call in _calls(request):
        try:
            arguments = json.loads(call["function"]["arguments"], parse_constant=int)
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            yield "invalid tool call arguments"


@rule(ANY, "The openrouter SDK 1.3, components/chatfunctiontool.py")
def tool_names_are_plain(request):
    for each in [*(request.get("tools") or []), *_calls(request)]:
        if "function" in each and not re.fullmatch("[a-zA-Z0-9_-]{1,64}", each["function"]["name"]):
            yield "Invalid 'function.name': string does not match pattern."


@rule(MISTRAL, "https://github.com/zed-industries/zed/issues/37021")
def no_user_message_after_a_result(request):
    for before, after in pairwise(message["role"] for message in request["messages"]):
        if before == "tool" and after not in ("tool", "assistant"):
            yield f"Unexpected role '{after}' after role 'tool'"


@rule(OWN_GROQ, "https://github.com/janhq/jan/issues/8136")
def messages_have_no_other_fields(request):
    for message in request["messages"]:
        for name in message.keys() - {"role", "content", "name", "tool_calls", "tool_call_id"}:
            yield f"property '{name}' is unsupported"


# Reasoning


@rule(CLAUDE, "https://github.com/pydantic/pydantic-ai/issues/7984", needs_reasoning=True)
def thinking_is_bound_to_its_conversation(request):
    for position, message in enumerate(request["messages"]):
        for detail in message.get("reasoning_details") or []:
            if detail.get("signature") != _signature(request, position):
                yield "Invalid `signature` in `thinking` block. It is bound to a different conversation."


@rule(OWN_DEEPSEEK, "https://api-docs.deepseek.com/guides/thinking_mode", needs_reasoning=True)
def reasoning_content_comes_back(request):
    if any(
        message.get("tool_calls") and "reasoning_content" not in message for message in request["messages"]
    ):
        yield "The reasoning_content in the thinking mode must be passed back to the API."


@rule(OWN_GEMINI, "https://ai.google.dev/gemini-api/docs/thought-signatures", needs_reasoning=True)
def thought_signatures_come_back(request):
    for calls in filter(None, (message.get("tool_calls") for message in request["messages"])):
        signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
        if signature not in ("c2lnbmVk", "skip_thought_signature_validator"):
            yield "Function call is missing a thought_signature in functionCall parts."


@rule(r"^(o\d|gpt-[5-9])", "The openai SDK 3.77, types/chat/completion_create_params.py")
def reasoning_models_take_no_max_tokens(request):
    if "max_tokens" in request:
        yield "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."


def _signature(request, position):
    before = [request["model"], request.get("tools"), request["messages"][:position]]
    return hashlib.sha256(json.dumps(before, sort_keys=True).encode()).hexdigest()[:12]


def _calls(request):
    calls = (call for message in request["messages"] for call in message.get("tool_calls") or [])
    return [call for call in calls if "function" in call]


def _parameters(request):
    return [tool.get("function", {}).get("parameters") or {} for tool in request.get("tools") or []]


def _output_schema(request):
    return (request.get("response_format") or {}).get("json_schema", {}).get("schema")


def _nodes(schema):
    """Each schema in `schema`, itself included."""
    if isinstance(schema, list):
        for item in schema:
            yield from _nodes(item)
    elif isinstance(schema, dict):
        yield schema
        for keyword, value in schema.items():
            if keyword in ("properties", "patternProperties", "$defs", "definitions"):
                yield from _nodes(list(value.values()))
            elif keyword not in ("default", "enum", "const", "examples"):
                yield from _nodes(value)
