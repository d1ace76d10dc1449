format: 1
owner: "eval trips: one-week"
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
          - user: Check-in is on day 3 and check-out on day 10. How many nights is that?
        calls:
          - tool: nights_between
            arguments: '{"check_in_day": 3, "check_out_day": 10}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 383, output: 46, cached: 353, cost: 0.0000567, seconds: 9.103, date: "2027-01-02", ids: ["WA81nyUuNLvEiSSiEK6RhKTrm9o0amwE"]}
      - send:
          - tool: nights_between
            result: "7"
        reply: There are 7 nights between check-in on day 3 and check-out on day 10.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 459, output: 24, cached: 428, cost: 0.0000555, seconds: 8.737, date: "2027-01-02"}
end: true
