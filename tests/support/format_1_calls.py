"""The program behind tests/replay/sdks/format_1.yaml. That file is never recorded again."""

import requests

ASKED = {"role": "user", "content": "Weather?"}


def exercise(origin):
    def post(path, body, **headers):
        return requests.post(origin + path, json=body, headers=headers).json()

    def gemini():
        path, contents = (
            "/v1beta/models/gemini-2.5-flash:generateContent",
            [{"parts": [{"text": "Weather?"}]}],
        )
        said = post(path, {"contents": contents})["candidates"][0]["content"]
        result = {"functionResponse": {"name": "weather", "response": {"result": "24C"}}}
        reply = post(path, {"contents": [*contents, said, {"role": "user", "parts": [result]}]})
        return reply["candidates"][0]["content"]["parts"][0]["text"]

    def claude_with_results_in_reverse():
        beta = {"anthropic-beta": "context-1m"}
        blocks = post("/v1/messages", {"model": "m", "messages": [ASKED]}, **beta)["content"]
        results = [
            {"type": "tool_result", "tool_use_id": each["id"], "content": each["id"]} for each in blocks
        ]
        messages = [
            ASKED,
            {"role": "assistant", "content": blocks},
            {"role": "user", "content": results[::-1]},
        ]
        return post("/v1/messages", {"model": "m", "messages": messages}, **beta)["content"][0]["text"]

    def shell():
        request = {"model": "m", "tools": [{"type": "shell"}]}
        [call] = post("/v1/responses", request | {"input": [ASKED]})["output"]
        result = {"type": "shell_call_output", "call_id": call["call_id"], "output": [{"stdout": "24C"}]}
        return post("/v1/responses", request | {"input": [ASKED, call, result]})["output"][0]["content"][0][
            "text"
        ]

    azure = post("/openai/deployments/blue/chat/completions", {"model": "m", "messages": [ASKED]})
    return [
        azure["choices"][0]["message"]["content"],
        gemini(),
        claude_with_results_in_reverse(),
        shell(),
        post("/v1/embeddings", {"model": "text-embedding-3-small", "input": "cat"})["data"][0]["embedding"],
        post("/", {"TableName": "orders"}, **{"X-Amz-Target": "DynamoDB_20120810.DescribeTable"}),
    ]
