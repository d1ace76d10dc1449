format: 2
owner: "eval trips: home-city"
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
          - user: Look up my traveler profile. What is my home city?
        calls:
          - tool: traveler_profile
            arguments: "{}"
        meta: {model: "SmolLM3-3B", input: 317, output: 17, cached: 296, cost: 5.775e-05, seconds: 9.103, date: "2027-01-04T14:09:06.706636Z", ids: ["I2VjFGklGjrmWMuqRjHHeVo3M5f98IqI"], url: "http://127.0.0.1:8811/v1/chat/completions", check: "a8bd56"}
      - send:
          - tool: traveler_profile
            result: "Home city: Oslo. Budget: $900."
        reply: You are from Oslo and your trip budget is $900. Now, how many nights are you staying?
        meta: {model: "SmolLM3-3B", input: 360, output: 22, cached: 333, cost: 6.72e-05, seconds: 11.849, date: "2027-01-04T14:09:18.556823Z", check: "0bb88f"}
end: true
