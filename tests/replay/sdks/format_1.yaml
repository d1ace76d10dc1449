format: 1
agents:
  openai:
    model: m
    settings:
      api: chat
  anthropic:
    model: m
    settings:
      api: messages
  openai (2):
    model: m
    settings:
      api: responses
      server_tools:
        - type: shell
runs:
  - agent: openai
    turns:
      - send:
          - user: Weather?
        reply: Mild.
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.012, date: "2027-01-04"}
        wire:
          body: {model: "scripted", provider: "Loopback", choices: [{index: 0, message: {role: "assistant", content: {"$said": "content"}}, finish_reason: "stop"}], usage: {prompt_tokens: 100, completion_tokens: 20, cost: 0.001}}
  - agent: anthropic
    origin: 9f1b25
    turns:
      - send:
          - user: Weather?
        calls:
          - tool: weather
            arguments: '{"city": "Oslo"}'
          - tool: weather
            arguments: '{"city": "Rome"}'
        meta: {input: 100, output: 20, cost: 0.001, seconds: 0.004, date: "2027-01-04", ids: ["Oslo", "Rome"]}
        wire:
          body: {content: [{type: "tool_use", id: "Oslo", name: "weather", input: {city: "Oslo"}}, {type: "tool_use", id: "Rome", name: "weather", input: {city: "Rome"}}], usage: {input_tokens: 100, output_tokens: 20, cost: 0.001}}
      - send:
          - message:
              role: tool
              content: Rome
              tool_call_id: Rome
          - tool: weather
            result: Oslo
        reply: Both warm.
        meta: {input: 100, output: 20, cost: 0.001, seconds: 0.007, date: "2027-01-04"}
        wire:
          body: {content: [{type: "text", text: {"$said": "content"}}], usage: {input_tokens: 100, output_tokens: 20, cost: 0.001}}
  - agent: openai
    setup: openai (2)
    origin: a850a1
    turns:
      - send:
          - user: Weather?
        extra:
          blocks:
            - type: shell_call
              id: sh_1
              call_id: call_1
              action:
                commands:
                  - weather
        meta: {input: 100, output: 20, cost: 0.001, seconds: 0.015, date: "2027-01-04"}
        wire:
          body: {output: [{type: "shell_call", id: "sh_1", call_id: "call_1", action: {commands: ["weather"]}}], usage: {input_tokens: 100, output_tokens: 20, cost: 0.001}}
  - agent: openai
    setup: openai (2)
    turns:
      - send:
          - earlier: {run: 2, start: 0, stop: 2}
          - user:
              - type: shell_call_output
                call_id: call_1
                output:
                  - stdout: 24C
        reply: Hot.
        meta: {input: 100, output: 20, cost: 0.001, seconds: 0.006, date: "2027-01-04"}
        wire:
          body: {output: [{type: "message", role: "assistant", content: [{type: "output_text", text: {"$said": "content"}}]}], usage: {input_tokens: 100, output_tokens: 20, cost: 0.001}}
http:
  - method: POST
    url: http://127.0.0.1/v1beta/models/gemini-2.5-flash:generateContent
    send:
      json:
        contents:
          - parts:
              - text: Weather?
    status: 200
    reason: OK
    headers:
      server: BaseHTTP/0.6 Python/3.11.7
      date: Mon, 04 Jan 2027 12:15:07 GMT
      content-type: application/json
    body: '{"candidates": [{"content": {"role": "model", "parts": [{"functionCall": {"name": "weather", "args": {"city": "Oslo"}}}]}, "finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20}, "modelVersion": "gemini-2.5-flash"}'
    date: 2027-01-04
  - method: POST
    url: http://127.0.0.1/v1beta/models/gemini-2.5-flash:generateContent
    send:
      json:
        contents:
          - parts:
              - text: Weather?
          - role: model
            parts:
              - functionCall:
                  name: weather
                  args:
                    city: Oslo
          - role: user
            parts:
              - functionResponse:
                  name: weather
                  response:
                    result: 24C
    status: 200
    reason: OK
    headers:
      server: BaseHTTP/0.6 Python/3.11.7
      date: Mon, 04 Jan 2027 12:15:07 GMT
      content-type: application/json
    body: '{"candidates": [{"content": {"role": "model", "parts": [{"text": "Warm."}]}, "finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20}, "modelVersion": "gemini-2.5-flash"}'
    date: 2027-01-04
  - method: POST
    url: http://127.0.0.1/v1/embeddings
    send:
      json:
        model: text-embedding-3-small
        input: cat
    status: 200
    reason: OK
    headers:
      server: BaseHTTP/0.6 Python/3.11.7
      date: Mon, 04 Jan 2027 12:15:07 GMT
      content-type: application/json
    body: '{"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 50}}'
    date: 2027-01-04
  - method: POST
    url: http://127.0.0.1/
    send:
      json:
        TableName: orders
    status: 200
    reason: OK
    headers:
      server: BaseHTTP/0.6 Python/3.11.7
      date: Mon, 04 Jan 2027 12:15:07 GMT
      content-type: application/json
    body: '{"Table": {}}'
    date: 2027-01-04
end: true
