format: 2
owner: "eval triage: late-parcel"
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
          - user: My parcel is five days late.
        reply: shipping
        meta: {model: "SmolLM3-3B", input: 88, output: 2, cached: 72, cost: 9.6e-06, seconds: 6.78, date: "2027-01-04T13:08:06.959680Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "85b4fb"}
end: true
