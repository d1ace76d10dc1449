format: 1
owner: "eval trips: home-city"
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
          - user: Look up my traveler profile. What is my home city?
        calls:
          - tool: traveler_profile
            arguments: "{}"
        meta: {model: "SmolLM2-1.7B-Instruct", input: 371, output: 26, cached: 353, cost: 0.0000475, seconds: 4.506, date: "2027-01-02", ids: ["WXSTwbhgBWkFjrczmwmsaOPyUSjJSkzd"]}
      - send:
          - tool: traveler_profile
            result: "Home city: Oslo. Budget: $900."
        reply: Based on the traveler profile lookup, my home city is Oslo. I have a budget of $900 for my trip.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 437, output: 27, cached: 396, cost: 0.0000545, seconds: 8.064, date: "2027-01-02"}
end: true
