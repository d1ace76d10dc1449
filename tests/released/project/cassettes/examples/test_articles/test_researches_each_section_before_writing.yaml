format: 1
owner: tests/examples/test_articles.py::test_researches_each_section_before_writing
agents:
  planner:
    model: smollm2-1.7b-instruct
    instructions: Outline the user's brief in 3 or 4 sections, each with a title and a one-line goal.
    output:
      properties:
        sections:
          items:
            properties:
              title:
                type: string
              goal:
                description: What this section should accomplish
                type: string
            required:
              - title
              - goal
            type: object
          maxItems: 4
          minItems: 3
          type: array
      required:
        - sections
      type: object
  researcher:
    model: smollm2-1.7b-instruct
    instructions: You are a researcher. Give two short facts for the section, in under 40 words in all.
  writer:
    model: smollm2-1.7b-instruct
    instructions: You are a writer. Turn the notes into one clear paragraph of under 100 words.
runs:
  - agent: planner
    turns:
      - send:
          - user: Explain what causes the ocean's tides.
        reply: '{"sections": [{"title": "Gravity and the Moon", "goal": "The moon''s gravitational pull causes the ocean''s tides"}, {"title": "The Sun''s Influence", "goal": "The sun''s gravitational pull also affects the tides"}, {"title": "The Earth''s Rotation and Orbit", "goal": "The Earth''s rotation and orbit around the sun contribute to the tides"}]}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 148, output: 84, cached: 147, cost: 0.0000484, seconds: 7.482, date: "2027-01-02"}
  - agent: researcher
    turns:
      - send:
          - user: |-
              Section: Gravity and the Moon
              Goal: The moon's gravitational pull causes the ocean's tides
        reply: |-
          1. The moon's gravity causes the Earth's oceans to bulge, creating high and low tides.
          2. The moon's gravitational pull is stronger on the side of the Earth facing it, resulting in a higher high tide and a lower low tide.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 55, output: 52, cached: 54, cost: 0.0000263, seconds: 4.063, date: "2027-01-02"}
  - agent: researcher
    turns:
      - send:
          - user: |-
              Section: The Sun's Influence
              Goal: The sun's gravitational pull also affects the tides
        reply: |-
          1. The sun's gravitational pull contributes to the rise and fall of ocean tides, with the sun's influence being about 46% as strong as the moon's.
          2. The sun's gravitational pull also affects the Earth's rotation, causing a slight slowing of the planet's rotation over time.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 54, output: 63, cached: 53, cost: 0.0000306, seconds: 8.964, date: "2027-01-02"}
  - agent: researcher
    turns:
      - send:
          - user: |-
              Section: The Earth's Rotation and Orbit
              Goal: The Earth's rotation and orbit around the sun contribute to the tides
        reply: |-
          1. The Earth rotates on its axis approximately once every 24 hours, causing day and night.
          2. The Earth orbits the sun at an average distance of about 93 million miles, taking approximately 365.25 days to complete one full orbit.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 61, output: 58, cached: 60, cost: 0.0000293, seconds: 13.529, date: "2027-01-02"}
  - agent: writer
    turns:
      - send:
          - user: |-
              Brief:
              Explain what causes the ocean's tides.

              Notes:
              ## Gravity and the Moon
              1. The moon's gravity causes the Earth's oceans to bulge, creating high and low tides.
              2. The moon's gravitational pull is stronger on the side of the Earth facing it, resulting in a higher high tide and a lower low tide.

              ## The Sun's Influence
              1. The sun's gravitational pull contributes to the rise and fall of ocean tides, with the sun's influence being about 46% as strong as the moon's.
              2. The sun's gravitational pull also affects the Earth's rotation, causing a slight slowing of the planet's rotation over time.

              ## The Earth's Rotation and Orbit
              1. The Earth rotates on its axis approximately once every 24 hours, causing day and night.
              2. The Earth orbits the sun at an average distance of about 93 million miles, taking approximately 365.25 days to complete one full orbit.
        reply: The ocean's tides are caused by the combined gravitational pull of the moon and the sun on Earth's oceans. The moon's gravity creates two bulges, one on the side of the Earth facing the moon and another on the opposite side, resulting in high and low tides. The sun's gravitational pull also contributes to the rise and fall of ocean tides, though it is about 46% as strong as the moon's. Additionally, the Earth's rotation and orbit around the sun influence the tides, with the Earth rotating on its axis approximately once every 24 hours and orbiting the sun at an average distance of about 93 million miles.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 245, output: 132, cached: 244, cost: 0.0000773, seconds: 15.724, date: "2027-01-02"}
end: true
