format: 2
owner: "eval triage: promo-code"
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
          - user: The promo code box does nothing when I pay.
        reply: "billing: payments and invoices."
        meta: {model: "SmolLM3-3B", input: 91, output: 7, cached: 73, cost: 1.19e-05, seconds: 16.488, date: "2027-01-04T13:01:59.860741Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "860fa9"}
end: true
