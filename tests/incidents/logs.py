"""One incident, as each kind of log has it: the user asks about Oslo, and a tool answers."""

import json

OSLO = {"city": "Oslo"}
CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
HISTORY = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": "Weather in Oslo?"},
]
CHAT = [
    {"role": "system", "content": "Be brief."},
    *HISTORY,
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "hail"},
    {"role": "assistant", "content": "Sunny."},
]
ANSWERS = [{"name": "weather", "arguments": {"city": "Oslo"}, "result": "hail"}]


def otlp(*spans):
    """An export of spans, each given as its trace's id and its attributes."""
    listed = [
        {
            "traceId": trace,
            "spanId": str(number),
            "startTimeUnixNano": str(number),
            "attributes": [
                {"key": key, "value": {"stringValue": value}} for key, value in attributes.items()
            ],
        }
        for number, (trace, attributes) in enumerate(spans)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": listed}]}]}


def flattened(value, name):
    if not isinstance(value, dict | list):
        return {} if value is None else {name: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {path: leaf for key, item in items for path, leaf in flattened(item, f"{name}.{key}").items()}


def broadcast(length, completion):
    prompt = json.dumps({"messages": CHAT[:length]})
    return json.dumps(otlp((f"t{length}", {"gen_ai.prompt": prompt, "gen_ai.completion": completion})))


def open_inference(messages):
    wrapped = (
        each | {"tool_calls": [{"tool_call": c} for c in each.get("tool_calls", [])]} for each in messages
    )
    return [{"message": message} for message in wrapped]


def with_calls(asked, answered):
    return [*HISTORY, asked, answered, CHAT[-1]]


LOGS = {
    "chat": CHAT,
    "a message a line": "\n".join(map(json.dumps, CHAT)),
    "with a byte order mark": "\ufeff" + json.dumps({"model": "m", "messages": CHAT}),
    "request and response": {
        "request": {"messages": CHAT[:-1]},
        "response": {"choices": [{"message": CHAT[-1]}]},
    },
    "Anthropic": with_calls(
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c1", "name": "weather", "input": OSLO}],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "hail"}]}
            ],
        },
    ),
    "Responses": {
        "input": with_calls(
            {"type": "function_call", "id": "fc", "call_id": "c1"} | CALL["function"],
            {"type": "function_call_output", "call_id": "c1", "output": "hail"},
        )
    },
    "Gemini": with_calls(
        {"role": "model", "parts": [{"functionCall": {"name": "weather", "args": OSLO}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "weather", "response": "hail"}}]},
    ),
    "Bedrock": with_calls(
        {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": "c1", "name": "weather", "input": OSLO}}],
        },
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": "hail"}]}}]},
    ),
    "LangChain": with_calls(
        {
            "type": "ai",
            "data": {"content": "", "tool_calls": [{"name": "weather", "args": OSLO, "id": "c1"}]},
        },
        {"lc": 1, "id": ["langchain", "ToolMessage"], "kwargs": {"content": "hail", "tool_call_id": "c1"}},
    ),
    "Vercel": with_calls(
        {
            "role": "assistant",
            "content": [{"type": "tool-call", "toolCallId": "c1", "toolName": "weather", "input": OSLO}],
        },
        {
            "role": "tool",
            "content": [
                {"type": "tool-result", "toolCallId": "c1", "output": {"type": "text", "value": "hail"}}
            ],
        },
    ),
    "Broadcast": "\n".join(
        [broadcast(6, '{"completion": "Sunny."}'), broadcast(2, "Hello"), broadcast(4, "")]
    ),
    "OpenInference": otlp(
        (
            "t",
            flattened(open_inference(CHAT[:-1]), "llm.input_messages")
            | flattened(open_inference(CHAT[-1:]), "llm.output_messages"),
        )
    ),
    "OpenLLMetry": otlp(
        ("t", flattened(CHAT[:-1], "gen_ai.prompt") | flattened(CHAT[-1:], "gen_ai.completion"))
    ),
}
