format: 1
owner: tests/examples/test_trips.py::test_counts_nights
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
        meta: {model: "SmolLM2-1.7B-Instruct", input: 380, output: 47, cached: 353, cost: 0.0000568, seconds: 7.793, date: "2027-01-02", ids: ["8a8lmJeVMFqvcjjvGAE6g5bF0yrU80Un"]}
      - send:
          - tool: nights_between
            result: "4"
        reply: You have 4 nights between the 12th and the 16th of the month.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 457, output: 22, cached: 426, cost: 0.0000545, seconds: 5.151, date: "2027-01-02"}
end: true
