format: 2
owner: "eval support: lamp-status"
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
          - user: What is the status of order 101?
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 101}'
        meta: {model: "SmolLM3-3B", input: 424, output: 22, cached: 22, cost: 7.68e-05, seconds: 37.34, date: "2027-01-04T14:10:13.548578Z", ids: ["dhcHjBgiOro5bYHLHcqCb3UBNbeko4SD"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "de3e81"}
      - send:
          - tool: look_up_order
            result: "Order 101: desk lamp, status delivered, total $40."
        reply: The status of order 101 is delivered.
        meta: {model: "SmolLM3-3B", input: 476, output: 10, cached: 445, cost: 7.74e-05, seconds: 9.386, date: "2027-01-04T14:10:22.937457Z", check: "5e545b"}
      - setup: support (2)
        send:
          - user: Now give that answer as JSON.
        reply: '{"message": "The status of order 101 is delivered.", "status": "delivered"}'
        meta: {model: "SmolLM3-3B", input: 245, output: 21, cached: 55, cost: 4.935e-05, seconds: 43.99, date: "2027-01-04T14:11:06.928662Z", check: "2394d4"}
end: true
