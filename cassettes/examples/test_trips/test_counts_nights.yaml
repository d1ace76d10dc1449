format: 2
owner: tests/examples/test_trips.py::test_counts_nights
agents:
  trip-planner:
    model: smollm3-3b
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
        meta: {model: "SmolLM3-3B", input: 324, output: 31, cached: 296, cost: 6.72e-05, seconds: 16.255, date: "2027-01-04T14:51:28.799302Z", ids: ["47Q6V8E9K7iJvqR53AsKuSiX4viDW8Ik"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "ce131b"}
      - send:
          - tool: nights_between
            result: "4"
        reply: You will be staying for 4 nights.
        meta: {model: "SmolLM3-3B", input: 373, output: 10, cached: 354, cost: 6.195e-05, seconds: 16.07, date: "2027-01-04T14:51:44.879409Z", check: "38c628"}
end: true
