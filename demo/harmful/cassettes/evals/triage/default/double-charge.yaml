format: 2
owner: "eval triage: double-charge"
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
          - user: I paid for my lamp and was billed twice.
        reply: "billing: payments and invoices, and anything about a card or an order."
        meta: {model: "SmolLM3-3B", input: 95, output: 16, cached: 33, cost: 1.59e-05, seconds: 29.938, date: "2027-01-04T13:09:17.455809Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "17a52d"}
end: true
