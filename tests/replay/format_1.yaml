format: 1
agents:
  support:
    model:
      - main
      - spare
    instructions: |-
      Be kind.
      Be brief.
    tools:
      - refund
    settings:
      temperature: 0.5
  clerk:
    model: small
  plain:
    model: main
tools:
  refund:
    name: refund
    description: Refund an order.
    parameters:
      type: object
runs:
  - agent: support
    turns:
      - send:
          - user: Refund order 7.
        reply: One moment.
        calls:
          - tool: refund
            arguments: '{"order": 7}'
            returned: "receipt for 7: No. 1"
            runs:
              - agent: clerk
                caller: support
                turns:
                  - send:
                      - user: Write a receipt.
                    reply: No. 1
                    meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.008, date: "2027-01-02"}
        extra:
          reasoning_details:
            - type: reasoning.encrypted
              data: abc
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.45, date: "2027-01-02", ids: ["call_1"]}
      - send:
          - tool: refund
            result: "receipt for 7: No. 1"
        reply: Refunded.
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.007, date: "2027-01-02", fallback: 1}
  - agent: support
    turns:
      - send:
          - earlier: {run: 0, start: 0, stop: 4}
          - user: "Thanks! "
        reply: You are welcome.
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cached: 80, cost: 0.001, seconds: 0.001, date: "2027-01-02"}
  - agent: plain
    turns:
      - send:
          - user:
              - type: text
                text: What is this?
              - type: image_url
                image_url:
                  url:
                    $file: a23f05166e
        reply: A square.
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: null, seconds: 0.542, date: "2027-01-02"}
  - agent: plain
    turns:
      - send:
          - user: Go on forever.
        reply: On and
        finish: length
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.002, date: "2027-01-02"}
  - agent: plain
    turns:
      - send:
          - user: Too long.
        error:
          kind: context_length
          status: 400
          message: "The provider answered 400: maximum context length is 8. Send less: shorten the prompt or tool results, or set history=."
        meta: {input: 0, output: 0, cost: 0.0, billed: false, seconds: 0.0, date: "2027-01-02"}
files:
  a23f05166e: data:image/png;base64,iVBORwABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4fICEiIyQlJicoKSorLC0uLzAxMjM0NTY3ODk6Ozw9Pj9AQUJDREVGR0hJSktMTU5PUFFSU1RVVldYWVpbXF1eX2BhYmNkZWZnaGlqa2xtbm9wcXJzdHV2d3h5ent8fX5/gIGCg4SFhoeIiYqLjI2Oj5CRkpOUlZaXmJmam5ydnp+goaKjpKWmp6ipqqusra6vsLGys7S1tre4ubq7vL2+v8DBwsPExcbHyMnKy8zNzs/Q0dLT1NXW19jZ2tvc3d7f4OHi4+Tl5ufo6err7O3u7/Dx8vP09fb3+Pn6+/z9/v8=
end: true
