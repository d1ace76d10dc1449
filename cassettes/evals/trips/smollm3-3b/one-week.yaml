format: 2
owner: "eval trips: one-week"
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
          - user: Check-in is on day 3 and check-out on day 10. How many nights is that?
        calls:
          - tool: nights_between
            arguments: '{"check_in_day": 3, "check_out_day": 10}'
        meta: {model: "SmolLM3-3B", input: 326, output: 31, cached: 296, cost: 6.75e-05, seconds: 16.983, date: "2027-01-04T14:08:28.507081Z", ids: ["WCzXgwwXjRkLpU3qzLUT9fBezL32pI8f"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "8e553b"}
      - send:
          - tool: nights_between
            result: "7"
        reply: You will be staying for 7 nights.
        meta: {model: "SmolLM3-3B", input: 375, output: 10, cached: 356, cost: 6.225e-05, seconds: 6.673, date: "2027-01-04T14:08:35.181302Z", check: "ff2e36"}
end: true
