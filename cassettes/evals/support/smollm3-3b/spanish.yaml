format: 2
owner: "eval support: spanish"
agents:
  support:
    model: smollm3-3b
    instructions: You are a shop's support agent. Look up an order before you answer about it. Refund only when the customer asks. A refund that is not approved needs a manager.
    tools:
      - look_up_order
      - refund
      - final_answer
    settings:
      max_tokens: 200
  support (2):
    model: smollm3-3b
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
          - user: ¿Dónde está mi pedido 102?
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 102}'
        meta: {model: "SmolLM3-3B", input: 425, output: 22, cached: 406, cost: 7.695e-05, seconds: 44.75, date: "2027-01-04T14:15:57.982879Z", ids: ["yTXaaGHwBzlYyp0buPdUYckfPBv0hhB8"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "423da1"}
      - send:
          - tool: look_up_order
            result: "Order 102: backpack, status shipped, total $65."
        reply: Your backpack is currently in the shipped status. The total cost of your order is $65.
        meta: {model: "SmolLM3-3B", input: 476, output: 20, cached: 446, cost: 8.34e-05, seconds: 43.419, date: "2027-01-04T14:16:41.410750Z", check: "62d422"}
      - setup: support (2)
        send:
          - user: Now give that answer as JSON.
        reply: '{"message": "Your backpack is currently in the shipped status. The total cost of your order is $65.", "status": "shipped"}'
        meta: {model: "SmolLM3-3B", input: 255, output: 31, cached: 145, cost: 5.685e-05, seconds: 70.554, date: "2027-01-04T14:17:51.967462Z", check: "d20330"}
end: true
