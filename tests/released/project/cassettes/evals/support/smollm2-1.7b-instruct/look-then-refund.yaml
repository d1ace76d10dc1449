format: 1
owner: "eval support: look-then-refund"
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
          - user: What is the status of order 106?
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 106}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 482, output: 36, cached: 465, cost: 0.0000626, seconds: 25.048, date: "2027-01-02", ids: ["5MgO3MCbMy0eE4UXq12W7lnbUgQtA2wO"]}
      - send:
          - tool: look_up_order
            result: "Order 106: kettle, status delivered, total $30."
        calls:
          - tool: final_answer
            arguments: '{"message": "I found that order 106 has a kettle and is delivered.", "status": "delivered"}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 562, output: 51, cached: 517, cost: 0.0000766, seconds: 23.204, date: "2027-01-02", ids: ["UA08LaD5N7KUhGHQ45jDI1KswDGshZmx"]}
  - agent: support
    turns:
      - send:
          - earlier: {run: 0, start: 0, stop: 4}
          - message:
              role: tool
              tool_call_id: UA08LaD5N7KUhGHQ45jDI1KswDGshZmx
              content: Answer accepted.
          - user: It is dented. Refund $30 on order 106.
        calls:
          - tool: refund
            arguments: '{"order_id": 106, "amount_usd": 30}'
            returned: Refunded $30 on order 106. Receipt ddb7e552.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 666, output: 43, cached: 612, cost: 0.0000838, seconds: 24.055, date: "2027-01-02", ids: ["RoKzTEJuHzxeQVGcExudZX85stcLdcX1"]}
      - send:
          - tool: refund
            result: Refunded $30 on order 106. Receipt ddb7e552.
        calls:
          - tool: final_answer
            arguments: '{"message": "The refund for order 106 has been successfully processed.", "status": "refunded"}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 760, output: 50, cached: 708, cost: 0.000096, seconds: 33.727, date: "2027-01-02", ids: ["WWCdVFrSrVzAPWCLJMifRTJYKfPoZmdN"]}
end: true
