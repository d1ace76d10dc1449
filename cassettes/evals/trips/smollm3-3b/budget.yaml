format: 2
owner: "eval trips: budget"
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
          - user: Look up my traveler profile. What is my budget?
        calls:
          - tool: traveler_profile
            arguments: "{}"
        meta: {model: "SmolLM3-3B", input: 316, output: 17, cached: 305, cost: 5.76e-05, seconds: 7.399, date: "2027-01-04T14:09:25.959738Z", ids: ["lKqDzdDDaedzvcDmNCgDd9O8y0PdLurt"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "166d67"}
      - send:
          - tool: traveler_profile
            result: "Home city: Berlin. Budget: $400."
        reply: You are traveling from Berlin with a budget of $400.
        meta: {model: "SmolLM3-3B", input: 359, output: 13, cached: 332, cost: 6.165e-05, seconds: 10.242, date: "2027-01-04T14:09:36.203333Z", check: "4a74a3"}
end: true
