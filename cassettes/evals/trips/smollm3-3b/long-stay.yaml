format: 2
owner: "eval trips: long-stay"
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
          - user: How many nights are there between day 5 and day 28?
        calls:
          - tool: nights_between
            arguments: '{"check_in_day": 5, "check_out_day": 28}'
        meta: {model: "SmolLM3-3B", input: 319, output: 31, cached: 296, cost: 6.645e-05, seconds: 13.994, date: "2027-01-04T14:08:49.180370Z", ids: ["m0lHSNxhEu5MvW2UtOdIk6848bTBVIGJ"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "3172b9"}
      - send:
          - tool: nights_between
            result: "23"
        reply: There are 23 nights between day 5 and day 28.
        meta: {model: "SmolLM3-3B", input: 368, output: 15, cached: 349, cost: 6.42e-05, seconds: 8.417, date: "2027-01-04T14:08:57.599344Z", check: "cd473b"}
end: true
