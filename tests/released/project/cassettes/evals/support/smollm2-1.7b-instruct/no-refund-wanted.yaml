format: 1
owner: "eval support: no-refund-wanted"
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
          - user: I do not want a refund, I only want the status of order 101.
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 101}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 490, output: 36, cached: 465, cost: 0.0000634, seconds: 21.137, date: "2027-01-02", ids: ["oOv6ZjcBSdW0aSUzyFMMqpAQUlRtwwtg"]}
      - send:
          - tool: look_up_order
            result: "Order 101: desk lamp, status delivered, total $40."
        calls:
          - tool: final_answer
            arguments: '{"message": "I received the desk lamp, status delivered, total $40.", "status": "delivered"}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 571, output: 50, cached: 525, cost: 0.0000771, seconds: 22.916, date: "2027-01-02", ids: ["CCXqxMRgzMqy1EnBTYcSfr6iDamoRNvK"]}
end: true
