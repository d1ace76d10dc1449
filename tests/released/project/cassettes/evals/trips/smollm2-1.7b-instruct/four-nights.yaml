format: 1
owner: "eval trips: four-nights"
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
          - user: I arrive on the 12th and leave on the 16th. How many nights?
        calls:
          - tool: nights_between
            arguments: '{"check_in_day": 12, "check_out_day": 16}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 380, output: 47, cached: 6, cost: 0.0000568, seconds: 12.737, date: "2027-01-02", ids: ["jEC8SwG8CTZZ8Tq1WEGuiLCkzzfMP1Sg"]}
      - send:
          - tool: nights_between
            result: "4"
        reply: You arrived on the 12th and left on the 16th. There are 4 nights between these two dates.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 457, output: 28, cached: 426, cost: 0.0000569, seconds: 5.854, date: "2027-01-02"}
end: true
