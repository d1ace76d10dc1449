format: 2
owner: "eval triage: double-charge"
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
          - user: I paid for my lamp and was billed twice.
        reply: "billing: payments and invoices."
        meta: {model: "SmolLM3-3B", input: 91, output: 7, cached: 19, cost: 1.19e-05, seconds: 13.112, date: "2027-01-04T13:07:54.228835Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "eb65af"}
end: true
