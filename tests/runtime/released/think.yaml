format: 1
agents:
  a:
    model: m
    tools:
      - dist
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
runs:
  - agent: a
    turns:
      - send:
          - user: x
        reply: <think>h</think>
        calls:
          - tool: dist
            arguments: '{"start": [1, 2]}'
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.001, date: "2027-01-04", ids: ["call_3"]}
      - send:
          - tool: dist
            result: "3.0"
        reply: ok
        meta: {model: "scripted", provider: "Loopback", input: 100, output: 20, cost: 0.001, seconds: 0.001, date: "2027-01-04"}
end: true
