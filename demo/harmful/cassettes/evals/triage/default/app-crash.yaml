format: 2
owner: "eval triage: app-crash"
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
          - user: The app crashes when I open my cart.
        reply: "technical: bugs in the app or site."
        meta: {model: "SmolLM3-3B", input: 94, output: 10, cached: 76, cost: 1.34e-05, seconds: 11.773, date: "2027-01-04T13:10:20.275041Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "d08bd8"}
end: true
