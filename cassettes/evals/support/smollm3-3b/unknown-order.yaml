format: 2
owner: "eval support: unknown-order"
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
          - user: What is the status of order 999?
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 999}'
        meta: {model: "SmolLM3-3B", input: 424, output: 22, cached: 406, cost: 7.68e-05, seconds: 12.864, date: "2027-01-04T14:19:00.444640Z", ids: ["87RZNjckJAvq9dlNJZCvBD3ombYvkBf2"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "968f32"}
      - send:
          - tool: look_up_order
            result: Order 999 was not found.
        reply: The order with ID 999 was not found. Please check the order ID and try again.
        meta: {model: "SmolLM3-3B", input: 469, output: 20, cached: 445, cost: 8.235e-05, seconds: 21.25, date: "2027-01-04T14:19:21.695877Z", check: "b5cac1"}
      - setup: support (2)
        send:
          - user: Now give that answer as JSON.
        reply: '{"message": "The order with ID 999 was not found. Please check the order ID and try again.", "status": "not_found"}'
        meta: {model: "SmolLM3-3B", input: 248, output: 31, cached: 145, cost: 5.58e-05, seconds: 34.229, date: "2027-01-04T14:19:55.925780Z", check: "37faf2"}
end: true
