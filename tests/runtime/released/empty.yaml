format: 1
agents:
  a:
    model: claude-sonnet-4
runs:
  - agent: a
    turns:
      - send:
          - user: x
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.001, date: "2027-01-04"}
end: true
