format: 2
owner: "eval triage: late-parcel"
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
          - user: My parcel is five days late.
        reply: "shipping: parcels and delivery."
        meta: {model: "SmolLM3-3B", input: 88, output: 7, cached: 72, cost: 1.16e-05, seconds: 15.635, date: "2027-01-04T13:01:12.348643Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "075be0"}
end: true
