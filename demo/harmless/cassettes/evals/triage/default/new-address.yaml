format: 2
owner: "eval triage: new-address"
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
          - user: Please deliver to my office instead.
        reply: "shipping: parcels and delivery."
        meta: {model: "SmolLM3-3B", input: 88, output: 7, cached: 72, cost: 1.16e-05, seconds: 9.206, date: "2027-01-04T13:08:16.187466Z", url: "http://127.0.0.1:8811/v1/chat/completions", check: "61458b"}
end: true
