format: 1
owner: "eval support: mistyped-order"
agents:
  support:
    model: smollm2-1.7b-instruct
    instructions: You are a shop's support agent. Look up an order before you answer about it. Refund only when the customer asks. A refund that is not approved needs a manager.
    tools:
      - look_up_order
      - refund
      - final_answer
    settings:
      max_tokens: 200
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
          - user: Look up order 1011.
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 1011}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 480, output: 37, cached: 465, cost: 0.0000628, seconds: 6.539, date: "2027-01-02", ids: ["Kvbfg4E6dKXgo71kNmTuxz0bBOpElcN8"]}
      - send:
          - tool: look_up_order
            result: Order 1011 was not found.
        calls:
          - tool: final_answer
            arguments: '{"message": "Order 1011 was not found.", "status": "not_found"}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 555, output: 47, cached: 516, cost: 0.0000743, seconds: 10.294, date: "2027-01-02", ids: ["FDnXkePgakGuqGB5cB02KhH7ioifhucb"]}
end: true
