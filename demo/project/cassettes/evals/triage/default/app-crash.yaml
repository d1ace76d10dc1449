format: 2
owner: "eval triage: app-crash"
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
          - user: The app crashes when I open my cart.
        reply: "technical: bugs in the app or site."
        meta: {model: "SmolLM3-3B", input: 90, output: 10, cached: 72, cost: 1.3e-05, seconds: 16.848, date: "2027-01-04T13:01:43.323963Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "815fbe"}
end: true
