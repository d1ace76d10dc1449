format: 2
owner: "eval support: impatient"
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
          - user: ORDER 104 STILL NOT HERE. WHAT IS GOING ON
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 104}'
        meta: {model: "SmolLM3-3B", input: 427, output: 22, cached: 406, cost: 7.725e-05, seconds: 36.383, date: "2027-01-04T14:13:32.203273Z", ids: ["G8ElEDn2L4jUNZF0AtcvjSu98bg8zC4J"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "e4e74f"}
      - send:
          - tool: look_up_order
            result: "Order 104: notebook, status processing, total $12."
        reply: The order is still in processing. It will be shipped once it's ready. Please check back later for updates.
        meta: {model: "SmolLM3-3B", input: 478, output: 24, cached: 448, cost: 8.61e-05, seconds: 29.288, date: "2027-01-04T14:14:01.492714Z", check: "73dbfd"}
      - setup: support (2)
        send:
          - user: Now give that answer as JSON.
        reply: |-
          {
            "message": "The order is still in processing. It will be shipped once it's ready. Please check back later for updates.",
            "status": "processing"
          }
        meta: {model: "SmolLM3-3B", input: 261, output: 38, cached: 145, cost: 6.195e-05, seconds: 71.719, date: "2027-01-04T14:15:13.212608Z", check: "9a157c"}
end: true
