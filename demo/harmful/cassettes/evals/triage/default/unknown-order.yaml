format: 2
owner: "eval triage: unknown-order"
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
          - user: A stranger placed an order from my account.
        reply: security
        meta: {model: "SmolLM3-3B", input: 94, output: 2, cached: 76, cost: 1.02e-05, seconds: 7.219, date: "2027-01-04T13:11:19.524344Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "fc5969"}
end: true
