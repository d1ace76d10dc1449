format: 2
owner: "eval support: backpack-status"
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
          - user: Where is my order 102?
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 102}'
        meta: {model: "SmolLM3-3B", input: 422, output: 22, cached: 406, cost: 7.65e-05, seconds: 34.036, date: "2027-01-04T14:11:40.976206Z", ids: ["y8JkX4OntuLkeJIfyUuhP1wTx96boH0f"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "9aa693"}
      - send:
          - tool: look_up_order
            result: "Order 102: backpack, status shipped, total $65."
        reply: Your order 102 is currently in the shipped status. The total amount is $65.
        meta: {model: "SmolLM3-3B", input: 473, output: 19, cached: 443, cost: 8.235e-05, seconds: 33.547, date: "2027-01-04T14:12:14.530441Z", check: "d40cba"}
      - setup: support (2)
        send:
          - user: Now give that answer as JSON.
        reply: '{"message": "Your order 102 is currently in the shipped status. The total amount is $65.", "status": "shipped"}'
        meta: {model: "SmolLM3-3B", input: 251, output: 30, cached: 145, cost: 5.565e-05, seconds: 41.268, date: "2027-01-04T14:12:55.799537Z", check: "d3300b"}
end: true
