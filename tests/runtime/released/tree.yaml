format: 1
agents:
  a:
    model: claude-sonnet-4
    output:
      properties:
        kids:
          items:
            $ref: "#/$defs/Tree"
          type: array
      required:
        - kids
      type: object
      $defs:
        Tree:
          properties:
            kids:
              items:
                $ref: "#/$defs/Tree"
              type: array
          required:
            - kids
          type: object
runs:
  - agent: a
    turns:
      - send:
          - user: x
        reply: '{"kids":[]}'
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.002, date: "2027-01-04"}
end: true
