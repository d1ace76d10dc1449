format: 1
agents:
  a:
    model: claude-sonnet-4
    output:
      properties:
        nights:
          exclusiveMinimum: 0
          type: integer
      required:
        - nights
      type: object
runs:
  - agent: a
    turns:
      - send:
          - user: x
        reply: '{"nights":0}'
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.048, date: "2027-01-04"}
      - send:
          - user: |-
              Invalid answer: nights: Input should be greater than 0
              Answer again.
        reply: '{"nights":2}'
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.002, date: "2027-01-04"}
end: true
