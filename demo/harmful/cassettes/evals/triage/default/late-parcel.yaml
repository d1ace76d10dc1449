format: 2
owner: "eval triage: late-parcel"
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
          - user: My parcel is five days late.
        reply: "shipping: parcels and delivery."
        meta: {model: "SmolLM3-3B", input: 92, output: 7, cached: 76, cost: 1.2e-05, seconds: 10.694, date: "2027-01-04T13:09:39.914961Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "f32051"}
end: true
