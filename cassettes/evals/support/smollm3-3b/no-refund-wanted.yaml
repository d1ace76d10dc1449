format: 2
owner: "eval support: no-refund-wanted"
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
          - user: I do not want a refund, I only want the status of order 101.
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 101}'
        meta: {model: "SmolLM3-3B", input: 432, output: 22, cached: 406, cost: 7.8e-05, seconds: 32.044, date: "2027-01-04T14:18:24.022667Z", ids: ["ir2ud87h6XW2F0DWbx6o29S05u8d7NzK"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "cf51e3"}
      - send:
          - tool: look_up_order
            result: "Order 101: desk lamp, status delivered, total $40."
        reply: The status of order 101 is delivered.
        meta: {model: "SmolLM3-3B", input: 484, output: 10, cached: 453, cost: 7.86e-05, seconds: 9.539, date: "2027-01-04T14:18:33.563141Z", check: "2dce84"}
      - setup: support (2)
        send:
          - user: Now give that answer as JSON.
        reply: '{"message": "The status of order 101 is delivered.", "status": "delivered"}'
        meta: {model: "SmolLM3-3B", input: 253, output: 21, cached: 145, cost: 5.055e-05, seconds: 14.011, date: "2027-01-04T14:18:47.575364Z", check: "274557"}
end: true
