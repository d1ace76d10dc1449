format: 2
owner: "eval triage: stolen-card"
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
          - user: Someone else paid with my card here.
        reply: security
        meta: {model: "SmolLM3-3B", input: 89, output: 2, cached: 72, cost: 9.7e-06, seconds: 6.632, date: "2027-01-04T13:08:36.409260Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "dea884"}
end: true
