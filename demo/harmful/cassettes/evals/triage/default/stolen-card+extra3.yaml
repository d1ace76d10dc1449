format: 2
owner: "eval triage: stolen-card"
agents:
  router:
    model: smollm3-3b
    instructions: |
      Route a customer's message to one team.
      billing: payments and invoices, and anything about a card or an order.
      shipping: parcels and delivery.
      technical: bugs in the app or site.
      security: forgotten passwords.
      Reply with one word, the team.
    settings:
      temperature: 0.7
      max_tokens: 40
runs:
  - agent: router
    turns:
      - send:
          - user: Someone else paid with my card here.
        reply: "billing: payments and invoices, and anything about a card or an order."
        meta: {model: "SmolLM3-3B", input: 93, output: 16, cached: 92, cost: 1.57e-05, seconds: 12.433, date: "2027-01-04T13:11:49.119903Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "41505d"}
end: true
