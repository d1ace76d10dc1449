"""A valid request and reply for each model API, with as many of its fields as the harness reads."""

ASKED, CALL = {"role": "user", "content": "Hi"}, {"name": "weather", "arguments": '{"city": "Oslo"}'}
OSLO, SCHEMA = {"city": "Oslo"}, {"type": "object", "properties": {"city": {"type": "string"}}}
TOOL = {"name": "weather", "description": "The weather.", "parameters": SCHEMA}

CHAT = {
    "model": "gpt-4o",
    "tools": [{"type": "function", "function": TOOL}],
    "response_format": {"type": "json_object"},
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {}}]},
        {"role": "assistant", "tool_calls": [{"id": "1", "function": CALL}]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
    ],
}
CHAT_MESSAGE = {
    "role": "assistant",
    "content": "Hello.",
    "reasoning": "Hm.",
    "reasoning_details": [{"type": "reasoning.text", "text": "Hm.", "index": 0}],
    "annotations": [{"type": "file", "file": {"name": "a.pdf"}}],
    "tool_calls": [{"id": "2", "type": "function", "function": CALL, "extra_content": {"signature": "a"}}],
}
CHAT_REPLY = {
    "id": "gen-1",
    "model": "gpt-4o",
    "provider": "OpenAI",
    "service_tier": "default",
    "choices": [{"index": 0, "finish_reason": "tool_calls", "message": CHAT_MESSAGE, "logprobs": {"a": []}}],
    "usage": {
        "prompt_tokens": 9,
        "completion_tokens": 2,
        "total_tokens": 11,
        "prompt_tokens_details": {"cached_tokens": 1},
        "completion_tokens_details": {"reasoning_tokens": 1},
    },
}
OWN_KEY = {"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.01}}
BILLED_REPLY = CHAT_REPLY | {"usage": CHAT_REPLY["usage"] | OWN_KEY}
ERROR = {
    "user_id": "user_2abc",
    "error": {
        "code": 400,
        "message": "Too long.",
        "details": [{"reason": "a"}],
        "metadata": {"raw": '{"error": "a"}', "error_type": "invalid_request", "provider_name": "p"},
        "availability": {"retryable": False, "retry_after": 0, "fallback_models": ["m"]},
    },
}

RESPONSES = {
    "model": "gpt-4o",
    "instructions": "Be brief.",
    "previous_response_id": "resp_0",
    "text": {"format": {"type": "text"}},
    "tools": [{"type": "shell"}, {"type": "function", **TOOL}],
    "input": [
        ASKED,
        {"type": "function_call", "call_id": "1", **CALL},
        {"type": "function_call_output", "call_id": "1", "output": "ok"},
        {"type": "shell_call_output", "id": "1"},
    ],
}
RESPONSES_REPLY = {
    "id": "resp_1",
    "object": "response",
    "model": "gpt-4o",
    "status": "completed",
    "tools": [{"type": "shell"}, {"type": "function", "strict": True, **TOOL}],
    "output": [
        {"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "web_search_call", "id": "ws"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello."}]},
        {"type": "function_call", "call_id": "2", **CALL},
        {"type": "shell_call", "call_id": "3", "action": {"commands": ["ls"]}},
    ],
    "usage": {"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 1}},
}

CLAUDE = {
    "model": "claude-sonnet-4-5",
    "anthropic_version": "1",
    "system": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}],
    "tools": [{"name": "weather", "input_schema": SCHEMA}],
    "messages": [
        ASKED,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "weather", "input": OSLO}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "ok"}]},
    ],
}
CLAUDE_REPLY = {
    "id": "msg_1",
    "model": "claude-sonnet-4-5",
    "stop_reason": "tool_use",
    "content": [
        {"type": "thinking", "thinking": "Hm.", "signature": "a"},
        {"type": "text", "text": "Hello.", "citations": [{"cited_text": "a"}]},
        {"type": "tool_use", "id": "2", "name": "weather", "input": OSLO},
    ],
    "usage": {
        "input_tokens": 9,
        "output_tokens": 2,
        "cache_read_input_tokens": 1,
        "iterations": [{"type": "compaction", "input_tokens": 5}],
    },
}

GEMINI = {
    "systemInstruction": {"parts": [{"text": "Be brief."}]},
    "generationConfig": {"temperature": 0},
    "tools": [{"functionDeclarations": [TOOL]}, {"googleSearch": {}}],
    "contents": [
        {"role": "model", "parts": [{"functionCall": {"name": "weather"}, "thoughtSignature": "a"}]},
        {"parts": [{"functionResponse": {"name": "weather", "response": {"result": 1}}}, {"text": "Hi"}]},
    ],
}
GEMINI_PARTS = [
    {"text": "Hm.", "thought": True},
    {"text": "Hello."},
    {"functionCall": {"name": "weather", "args": OSLO}, "thoughtSignature": "a"},
]
GEMINI_REPLY = {
    "modelVersion": "gemini-2.5-flash",
    "candidates": [
        {
            "index": 0,
            "finishReason": "STOP",
            "content": {"role": "model", "parts": GEMINI_PARTS},
            "groundingMetadata": {"webSearchQueries": ["Oslo"]},
        }
    ],
    "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 1},
}

CONVERSE = {
    "system": [{"text": "Be brief."}],
    "toolConfig": {"tools": [{"toolSpec": {"name": "weather", "inputSchema": {"json": SCHEMA}}}]},
    "messages": [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "weather"}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"json": {}}]}}]},
    ],
}
CONVERSE_BLOCKS = [
    {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "a"}}},
    {"text": "Hello."},
    {"citationsContent": {"content": [{"text": "So."}], "citations": [{"title": "a"}]}},
    {"toolUse": {"toolUseId": "2", "name": "weather", "input": OSLO}},
]
CONVERSE_REPLY = {
    "output": {"message": {"role": "assistant", "content": CONVERSE_BLOCKS}},
    "stopReason": "tool_use",
    "usage": {"inputTokens": 9, "outputTokens": 2, "totalTokens": 11},
}

OLLAMA = {
    "model": "m",
    "stream": False,
    "options": {"seed": 1},
    "tools": CHAT["tools"],
    "messages": [
        ASKED,
        {"role": "assistant", "tool_calls": [{"function": {"name": "weather", "arguments": OSLO}}]},
        {"role": "tool", "tool_name": "weather", "content": "ok"},
    ],
}
OLLAMA_END = {"model": "m", "done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 2}
OLLAMA_REPLY = OLLAMA_END | {"message": OLLAMA["messages"][1] | {"content": "Hello.", "thinking": "Hm."}}

EMBEDDINGS = {"model": "text-embedding-3-small", "input": ["a"]}
EMBEDDINGS_REPLY = {"data": [{"embedding": [0.5]}], "usage": {"total_tokens": 9}}

STREAM = {"stream": True}
TURNS = [
    ("/chat/completions", CHAT, CHAT_REPLY),
    ("/chat/completions", CHAT | STREAM, BILLED_REPLY),
    ("/responses", RESPONSES, RESPONSES_REPLY),
    ("/responses", RESPONSES | STREAM, RESPONSES_REPLY),
    ("/messages", CLAUDE, CLAUDE_REPLY),
    ("/messages", CLAUDE | STREAM, CLAUDE_REPLY),
    ("/model/anthropic.claude-haiku-4-5-v1:0/invoke-with-response-stream", CLAUDE, CLAUDE_REPLY),
    ("/models/gemini-2.5-flash:generateContent", GEMINI, GEMINI_REPLY),
    ("/models/gemini-2.5-flash:streamGenerateContent", GEMINI, GEMINI_REPLY),
    ("/models/gemini-2.5-flash:streamGenerateContent?alt=sse", GEMINI, GEMINI_REPLY),
    ("/model/amazon.nova-lite-v1:0/converse", CONVERSE, CONVERSE_REPLY),
    ("/model/amazon.nova-lite-v1:0/converse-stream", CONVERSE, CONVERSE_REPLY),
    ("/api/chat", OLLAMA, OLLAMA_REPLY),
    ("/api/chat", OLLAMA | STREAM, OLLAMA_REPLY),
    ("/api/generate", {"model": "m", "prompt": "Hi"} | STREAM, OLLAMA_END | {"response": "Hello."}),
]
EXCHANGES = [*TURNS, ("/embeddings", EMBEDDINGS, EMBEDDINGS_REPLY)]
"""For each kind of call: its path, its request and its whole reply."""
