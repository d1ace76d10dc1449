format: 1
agents:
  a:
    model: gpt-5
    settings:
      provider:
        zdr: true
      max_tokens: 9
runs:
  - agent: a
    turns:
      - send:
          - user: x
        reply: ok
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.001, date: "2027-01-04"}
end: true
