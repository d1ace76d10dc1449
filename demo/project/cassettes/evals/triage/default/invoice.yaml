format: 2
owner: "eval triage: invoice"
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
          - user: I need last month's invoice.
        reply: "billing: payments and invoices."
        meta: {model: "SmolLM3-3B", input: 88, output: 7, cached: 73, cost: 1.16e-05, seconds: 13.827, date: "2027-01-04T13:00:56.652104Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "0f6fde"}
end: true
