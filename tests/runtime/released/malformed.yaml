format: 1
agents:
  a:
    model:
      - claude-sonnet-4
      - gpt-4o
runs:
  - agent: a
    turns:
      - send:
          - user: x
        error:
          kind: failed
          status: ~
          message: "The provider failed mid-reply: malformed_function_call"
        meta: {input: 100, output: 20, cost: 0.001, seconds: 0.0, date: "2027-01-04"}
      - reply: ok
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.002, date: "2027-01-04", fallback: 1}
end: true
