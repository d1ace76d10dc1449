format: 2
owner: "eval triage: stolen-card"
agents:
  router:
    model: smollm3-3b
    instructions: |
      Route a customer's message to one team.
      billing: payments and invoices.
      shipping: parcels and delivery.
      technical: bugs in the app or site.
      security: a stranger used the account or card.
      Reply with one word, the team.
    settings:
      temperature: 0.7
      max_tokens: 40
runs:
  - agent: router
    turns:
      - send:
          - user: Someone else paid with my card here.
        reply: "security: a stranger used the account or card."
        meta: {model: "SmolLM3-3B", input: 89, output: 11, cached: 72, cost: 1.33e-05, seconds: 19.698, date: "2027-01-04T13:02:19.604258Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "a904b1"}
end: true
