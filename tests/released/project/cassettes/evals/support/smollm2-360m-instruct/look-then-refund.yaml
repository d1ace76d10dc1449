format: 1
owner: "eval support: look-then-refund"
agents:
  support:
    model: smollm2-360m-instruct
    instructions: You are a shop's support agent. Look up an order before you answer about it. Refund only when the customer asks. A refund that is not approved needs a manager.
    tools:
      - look_up_order
      - refund
      - final_answer
    settings:
      max_tokens: 200
  support (2):
    model: smollm2-360m-instruct
    instructions: You are a shop's support agent. Look up an order before you answer about it. Refund only when the customer asks. A refund that is not approved needs a manager.
    tools:
      - look_up_order
      - refund
      - final_answer
    settings:
      max_tokens: 200
    output:
      properties:
        message:
          description: One sentence for the customer
          type: string
        status:
          enum:
            - processing
            - shipped
            - delivered
            - cancelled
            - refunded
            - not_found
            - needs_manager
          type: string
      required:
        - message
        - status
      type: object
tools:
  look_up_order:
    name: look_up_order
    description: Look up an order's item, status and total.
    parameters:
      additionalProperties: false
      properties:
        order_id:
          type: integer
      required:
        - order_id
      type: object
  refund:
    name: refund
    description: Refund an amount of an order to the customer.
    parameters:
      additionalProperties: false
      properties:
        order_id:
          type: integer
        amount_usd:
          type: number
      required:
        - order_id
        - amount_usd
      type: object
  final_answer:
    name: final_answer
    description: Give your final answer. Call this alone, after any other tools you need.
    parameters:
      properties:
        message:
          description: One sentence for the customer
          type: string
        status:
          enum:
            - processing
            - shipped
            - delivered
            - cancelled
            - refunded
            - not_found
            - needs_manager
          type: string
      required:
        - message
        - status
      type: object
runs:
  - agent: support
    turns:
      - send:
          - user: What is the status of order 106?
        reply: 'The status of order 106 is "delivered".'
        meta: {model: "SmolLM2-360M-Instruct", input: 482, output: 14, cached: 465, cost: 0.00001076, seconds: 3.704, date: "2027-01-02"}
      - setup: support (2)
        send:
          - user: Now give that answer as JSON.
        reply: |-
          {
            "message": "One sentence for the customer",
            "status": "delivered"
          }
        meta: {model: "SmolLM2-360M-Instruct", input: 605, output: 23, cached: 557, cost: 0.00001394, seconds: 8.491, date: "2027-01-02"}
  - agent: support
    turns:
      - send:
          - earlier: {run: 0, start: 0, stop: 4}
          - user: It is dented. Refund $30 on order 106.
        reply: |-
          {
            "message": "Refunded",
            "status": "refunded"
          }
        meta: {model: "SmolLM2-360M-Instruct", input: 563, output: 22, cached: 495, cost: 0.00001302, seconds: 6.431, date: "2027-01-02"}
end: true
