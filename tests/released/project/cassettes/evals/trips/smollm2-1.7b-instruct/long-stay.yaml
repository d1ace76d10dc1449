format: 1
owner: "eval trips: long-stay"
agents:
  trip-planner:
    model: smollm2-1.7b-instruct
    instructions: You are a concise travel assistant. Use the available tools to read the traveler's profile and to compute nights. Answer in 2-3 sentences.
    tools:
      - nights_between
      - traveler_profile
tools:
  nights_between:
    name: nights_between
    description: Return the number of nights between two day-of-month dates.
    parameters:
      additionalProperties: false
      properties:
        check_in_day:
          type: integer
          description: Day of the month you arrive.
        check_out_day:
          type: integer
          description: Day of the month you leave.
      required:
        - check_in_day
        - check_out_day
      type: object
  traveler_profile:
    name: traveler_profile
    description: Look up the current traveler's home city and trip budget.
    parameters:
      additionalProperties: false
      properties: {}
      type: object
runs:
  - agent: trip-planner
    turns:
      - send:
          - user: How many nights are there between day 5 and day 28?
        calls:
          - tool: nights_between
            arguments: '{"check_in_day": 5, "check_out_day": 28}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 374, output: 46, cached: 353, cost: 0.0000558, seconds: 9.578, date: "2027-01-02", ids: ["6AxQ3DDUEg3pFThJUmkvlNkE6tWBibnq"]}
      - send:
          - tool: nights_between
            result: "23"
        reply: There are 23 nights between day 5 and day 28.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 451, output: 17, cached: 419, cost: 0.0000519, seconds: 4.483, date: "2027-01-02"}
end: true
