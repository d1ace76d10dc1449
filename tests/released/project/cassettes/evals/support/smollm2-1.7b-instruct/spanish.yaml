format: 1
owner: "eval support: spanish"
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
          - user: ¿Dónde está mi pedido 102?
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 102}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 486, output: 36, cached: 465, cost: 0.000063, seconds: 6.373, date: "2027-01-02", ids: ["eosJhET05yAWEuSzuiZRLPH2ip1Fva6M"]}
      - send:
          - tool: look_up_order
            result: "Order 102: backpack, status shipped, total $65."
        calls:
          - tool: final_answer
            arguments: '{"message": "I received my backpack from order 102.", "status": "shipped"}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 566, output: 47, cached: 521, cost: 0.0000754, seconds: 9.598, date: "2027-01-02", ids: ["wnZzgHbUIKwznBVdd1b7qN4GErvNKdSL"]}
end: true
