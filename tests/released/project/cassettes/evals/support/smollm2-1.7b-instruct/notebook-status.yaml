format: 1
owner: "eval support: notebook-status"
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
          - user: Please look up order 104.
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 104}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 480, output: 36, cached: 465, cost: 0.0000624, seconds: 5.744, date: "2027-01-02", ids: ["QByFmIUqQXRktQVKvmg45YysTtNKZgRE"]}
      - send:
          - tool: look_up_order
            result: "Order 104: notebook, status processing, total $12."
        calls:
          - tool: final_answer
            arguments: '{"message": "I found an order with ID 104. It contains a notebook and its status is processing. The total cost is $12.", "status": "processing"}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 560, output: 65, cached: 515, cost: 0.000082, seconds: 12.721, date: "2027-01-02", ids: ["jasOIlqAZy675SEKJ8cit3Z6RvjG7jNj"]}
end: true
