format: 1
owner: "eval trips: budget"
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
          - user: Look up my traveler profile. What is my budget?
        calls:
          - tool: traveler_profile
            arguments: "{}"
        meta: {model: "SmolLM2-1.7B-Instruct", input: 370, output: 26, cached: 362, cost: 0.0000474, seconds: 5.579, date: "2027-01-02", ids: ["AJYfvkcUfqIhc0HWAucAxuhWIUWJy633"]}
      - send:
          - tool: traveler_profile
            result: "Home city: Berlin. Budget: $400."
        reply: Based on the traveler profile lookup, your home city is Berlin. Additionally, you have a budget of $400 for your trip.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 436, output: 29, cached: 395, cost: 0.0000552, seconds: 8.331, date: "2027-01-02"}
end: true
