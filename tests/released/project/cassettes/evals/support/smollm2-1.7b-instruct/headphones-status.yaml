format: 1
owner: "eval support: headphones-status"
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
          - user: What happened to order 105?
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 105}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 480, output: 36, cached: 465, cost: 0.0000624, seconds: 5.806, date: "2027-01-02", ids: ["fiiVHyiEXOJZTYICfMvyW4Bc2FglIXCn"]}
      - send:
          - tool: look_up_order
            result: "Order 105: headphones, status cancelled, total $89."
        calls:
          - tool: final_answer
            arguments: '{"message": "Order 105: headphones, status cancelled, total $89.", "status": "cancelled"}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 560, output: 52, cached: 515, cost: 0.0000768, seconds: 19.548, date: "2027-01-02", ids: ["TUFOIQYsH5OYPpmWcmU3bpelx7xdnKTt"]}
end: true
