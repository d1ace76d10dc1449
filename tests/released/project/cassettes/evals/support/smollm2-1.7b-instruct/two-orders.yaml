format: 1
owner: "eval support: two-orders"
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
          - user: Where is order 102?
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 102}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 479, output: 36, cached: 465, cost: 0.0000623, seconds: 8.359, date: "2027-01-02", ids: ["BaSzClAuEC7xl0sFjG4KI6nO1ghNFyw9"]}
      - send:
          - tool: look_up_order
            result: "Order 102: backpack, status shipped, total $65."
        calls:
          - tool: final_answer
            arguments: '{"message": "I found an order with ID 102. It contains a backpack and was shipped.", "status": "shipped"}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 559, output: 55, cached: 514, cost: 0.0000779, seconds: 18.92, date: "2027-01-02", ids: ["ddn34DLniKfRmT07iH7IJLwvS6o0CpOR"]}
  - agent: support
    turns:
      - send:
          - earlier: {run: 0, start: 0, stop: 4}
          - message:
              role: tool
              tool_call_id: ddn34DLniKfRmT07iH7IJLwvS6o0CpOR
              content: Answer accepted.
          - user: And order 104?
        calls:
          - tool: look_up_order
            arguments: '{"order_id": 104}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 657, output: 36, cached: 613, cost: 0.0000801, seconds: 16.172, date: "2027-01-02", ids: ["kfnn78eVWeKWTICInCmZOuAeshwX0dcQ"]}
      - send:
          - tool: look_up_order
            result: "Order 104: notebook, status processing, total $12."
        calls:
          - tool: final_answer
            arguments: '{"message": "I found an order with ID 104. It contains a notebook and is currently processing.", "status": "processing"}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 737, output: 55, cached: 692, cost: 0.0000957, seconds: 21.909, date: "2027-01-02", ids: ["2vodrSBT8mYxBHVILsBPcu40FDicgvJI"]}
end: true
