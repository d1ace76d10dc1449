format: 1
agents:
  a:
    model: claude-sonnet-4
runs:
  - agent: a
    turns:
      - send:
          - user: a
        reply: "1"
        extra:
          reasoning_details:
            - type: reasoning.text
              text: h
              signature: s
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.001, date: "2027-01-04"}
  - agent: a
    turns:
      - send:
          - earlier: {run: 0, start: 0, stop: 2}
          - user: b
        reply: "2"
        extra:
          reasoning_details:
            - type: reasoning.text
              text: h
              signature: s
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.001, date: "2027-01-04"}
  - agent: a
    turns:
      - send:
          - earlier: {run: 1, start: 2, stop: 4}
          - user: c
        reply: "3"
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.001, date: "2027-01-04"}
end: true
