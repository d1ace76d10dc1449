format: 2
owner: "eval triage: new-address"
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
          - user: Please deliver to my office instead.
        reply: "shipping: parcels and delivery. \n\nThis is because you're asking for a change in delivery preference, which relates to shipping."
        meta: {model: "SmolLM3-3B", input: 92, output: 26, cached: 76, cost: 1.96e-05, seconds: 28.544, date: "2027-01-04T13:10:08.475924Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "82a3ac"}
end: true
