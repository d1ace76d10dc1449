format: 2
owner: "eval triage: invoice"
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
          - user: I need last month's invoice.
        reply: billing
        meta: {model: "SmolLM3-3B", input: 88, output: 2, cached: 73, cost: 9.6e-06, seconds: 5.892, date: "2027-01-04T13:08:00.173820Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "70e569"}
end: true
