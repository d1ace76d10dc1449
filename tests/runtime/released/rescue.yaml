format: 1
agents:
  a:
    model: claude-sonnet-4
    tools:
      - dist
      - final_answer
    settings:
      parallel_tool_calls: false
  a (2):
    model: claude-sonnet-4
    tools:
      - dist
      - final_answer
    settings:
      parallel_tool_calls: false
    output:
      properties:
        nights:
          exclusiveMinimum: 0
          type: integer
      required:
        - nights
      type: object
tools:
  dist:
    name: dist
    description: ""
    parameters:
      additionalProperties: false
      properties:
        start:
          maxItems: 2
          minItems: 2
          prefixItems:
            - type: number
            - type: number
          type: array
        odd:
          anyOf:
            - if:
                properties:
                  n:
                    const: 1
                    title: N
              properties:
                p:
                  anyOf:
                    - properties:
                        kind:
                          enum:
                            - cat
                          type: string
                      required:
                        - kind
                      type: object
                    - properties:
                        kind:
                          enum:
                            - dog
                          type: string
                        t:
                          anyOf:
                            - properties:
                                kids:
                                  items:
                                    $ref: "#/$defs/Tree"
                                  type: array
                              required:
                                - kids
                              type: object
                            - type: "null"
                          default: ~
                      required:
                        - kind
                      type: object
                j:
                  anyOf:
                    - contentMediaType: application/json
                      contentSchema:
                        $ref: "#/$defs/Stay"
                      type: string
                    - type: "null"
                  default: ~
                title:
                  default: ""
                  type: string
                d:
                  additionalProperties:
                    properties:
                      nights:
                        exclusiveMinimum: 0
                        type: integer
                    required:
                      - nights
                    type: object
                  default: {}
                  type: object
              required:
                - p
              then:
                required:
                  - p
              type: object
            - type: "null"
          default: ~
      required:
        - start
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
  final_answer:
    name: final_answer
    description: Give your final answer. Call this alone, after any other tools you need.
    parameters:
      properties:
        nights:
          exclusiveMinimum: 0
          type: integer
      required:
        - nights
      type: object
runs:
  - agent: a
    turns:
      - send:
          - user: x
        calls:
          - tool: dist
            arguments: '{"start": [1, 2]}'
        extra:
          reasoning_details:
            - type: reasoning.text
              text: h
              signature: s
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.002, date: "2027-01-04", ids: ["call_1"]}
      - send:
          - tool: dist
            result: "3.0"
        reply: prose
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.001, date: "2027-01-04"}
      - setup: a (2)
        send:
          - user: Now give that answer as JSON.
        reply: '{"nights":2}'
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.001, date: "2027-01-04"}
end: true
