format: 1
owner: "eval support: polite"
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
          - user: Hello! Sorry to bother you, but could you check on order 102? Thanks.
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 102}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 492, output: 36, cached: 465, cost: 0.0000636, seconds: 18.007, date: "2027-01-02", ids: ["ySFE1Jkp9KPtc4OBkka75VAcy9nGZX98"]}
      - send:
          - tool: look_up_order
            result: "Order 102: backpack, status shipped, total $65."
        calls:
          - tool: final_answer
            arguments: '{"message": "I found the order details for order 102. It''s a backpack and it''s currently in the shipping stage. The total cost is $65.", "status": "shipped"}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 572, output: 70, cached: 527, cost: 0.0000852, seconds: 14.454, date: "2027-01-02", ids: ["S53nuflWZoUqMXEQIBdHMzL7r1Zx6QCN"]}
end: true
