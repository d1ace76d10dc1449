format: 2
owner: "eval triage: invoice"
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
          - user: I need last month's invoice.
        reply: billing
        meta: {model: "SmolLM3-3B", input: 92, output: 2, cached: 77, cost: 1e-05, seconds: 11.717, date: "2027-01-04T13:09:29.197883Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "a68d15"}
end: true
