format: 2
owner: "eval triage: promo-code"
agents:
  router:
    model: smollm3-3b
    instructions: |
      Choose the team for a customer's message.
      billing: payments and invoices.
      shipping: parcels and delivery.
      technical: bugs in the app or site.
      security: a stranger used the account or card.
      Answer with one word, the team.
    settings:
      temperature: 0.7
      max_tokens: 40
runs:
  - agent: router
    turns:
      - send:
          - user: The promo code box does nothing when I pay.
        reply: billing
        meta: {model: "SmolLM3-3B", input: 91, output: 2, cached: 73, cost: 9.9e-06, seconds: 6.583, date: "2027-01-04T13:08:29.762377Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "00b033"}
end: true
