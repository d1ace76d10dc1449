format: 2
owner: tests/examples/test_articles.py::test_researches_each_section_before_writing
agents:
  planner:
    model: smollm3-3b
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
    model: smollm3-3b
    instructions: You are a researcher. Give two short facts for the section, in under 40 words in all.
  writer:
    model: smollm3-3b
    instructions: You are a writer. Turn the notes into one clear paragraph of under 100 words.
runs:
  - agent: planner
    order: [1, 1, 4]
    turns:
      - send:
          - user: Explain what causes the ocean's tides.
        reply: |
          {
            "sections": [
              {
                "title": "Understanding Tides",
                "goal": "Explain the basic concept of tides and their role in the ocean."
              },
              {
                "title": "Gravitational Forces",
                "goal": "Describe how the gravitational pull of the moon and the sun affects the ocean's tides."
              },
              {
                "title": "Earth's Rotation",
                "goal": "Discuss how the Earth's rotation influences the timing and shape of tides."
              },
              {
                "title": "Tidal Bulges",
                "goal": "Explain the formation of tidal bulges and how they move with the Earth's rotation."
              }
            ]
          }
        meta: {model: "SmolLM3-3B", input: 164, output: 154, cached: 163, cost: 0.000117, seconds: 42.641, date: "2027-01-04T14:47:53.438510Z", order: [1, 2, 3], url: "http://127.0.0.1:8811/v1/chat/completions", check: "736c6e"}
  - agent: researcher
    order: [1, 5, 18]
    turns:
      - send:
          - user: |-
              Section: Understanding Tides
              Goal: Explain the basic concept of tides and their role in the ocean.
        reply: Tides are periodic rises and falls of sea levels caused by gravitational forces between the Earth, Moon, and Sun. They influence coastal ecosystems, marine life, and human activities like fishing and navigation.
        meta: {model: "SmolLM3-3B", input: 76, output: 40, cached: 75, cost: 3.54e-05, seconds: 48.377, date: "2027-01-04T14:48:41.827373Z", order: [1, 6, 17], url: "http://127.0.0.1:8811/v1/chat/completions", check: "08a2c1"}
  - agent: researcher
    order: [1, 7, 16]
    turns:
      - send:
          - user: |-
              Section: Gravitational Forces
              Goal: Describe how the gravitational pull of the moon and the sun affects the ocean's tides.
        reply: The moon's gravitational pull creates bulges in Earth's oceans, causing high tides. The sun's gravitational force, though weaker, also influences tides, especially during full and new moons, when its pull adds to the moon's effect, creating higher tides.
        meta: {model: "SmolLM3-3B", input: 81, output: 55, cached: 80, cost: 4.515e-05, seconds: 39.356, date: "2027-01-04T14:48:32.823392Z", order: [1, 8, 15], url: "http://127.0.0.1:8811/v1/chat/completions", check: "bd7f9d"}
  - agent: researcher
    order: [1, 9, 14]
    turns:
      - send:
          - user: |-
              Section: Earth's Rotation
              Goal: Discuss how the Earth's rotation influences the timing and shape of tides.
        reply: The Earth's rotation causes the tidal bulges to shift slightly eastward daily, resulting in a daily tidal cycle. This rotation also influences the timing of high and low tides, as the bulges move relative to the Earth's surface. Additionally, the rotation affects the shape of tides, as the bulges are not perfectly aligned with the Earth's center, creating a slightly elliptical tidal pattern.
        meta: {model: "SmolLM3-3B", input: 77, output: 82, cached: 76, cost: 6.075e-05, seconds: 26.264, date: "2027-01-04T14:48:19.732301Z", order: [1, 10, 13], url: "http://127.0.0.1:8811/v1/chat/completions", check: "881d8e"}
  - agent: researcher
    order: [1, 11, 20]
    turns:
      - send:
          - user: |-
              Section: Tidal Bulges
              Goal: Explain the formation of tidal bulges and how they move with the Earth's rotation.
        reply: Tidal bulges form due to gravitational forces between Earth and the Moon, causing water to bulge on the side facing the Moon and the opposite side. These bulges move with Earth's rotation, creating two high tides and two low tides daily. The bulges shift slightly each day, leading to gradual changes in tidal patterns over time.
        meta: {model: "SmolLM3-3B", input: 80, output: 71, cached: 79, cost: 5.46e-05, seconds: 65.538, date: "2027-01-04T14:48:59.006507Z", order: [1, 12, 19], url: "http://127.0.0.1:8811/v1/chat/completions", check: "8bd966"}
  - agent: writer
    order: [1, 21, 24]
    turns:
      - send:
          - user: |-
              Brief:
              Explain what causes the ocean's tides.

              Notes:
              ## Understanding Tides
              Tides are periodic rises and falls of sea levels caused by gravitational forces between the Earth, Moon, and Sun. They influence coastal ecosystems, marine life, and human activities like fishing and navigation.

              ## Gravitational Forces
              The moon's gravitational pull creates bulges in Earth's oceans, causing high tides. The sun's gravitational force, though weaker, also influences tides, especially during full and new moons, when its pull adds to the moon's effect, creating higher tides.

              ## Earth's Rotation
              The Earth's rotation causes the tidal bulges to shift slightly eastward daily, resulting in a daily tidal cycle. This rotation also influences the timing of high and low tides, as the bulges move relative to the Earth's surface. Additionally, the rotation affects the shape of tides, as the bulges are not perfectly aligned with the Earth's center, creating a slightly elliptical tidal pattern.

              ## Tidal Bulges
              Tidal bulges form due to gravitational forces between Earth and the Moon, causing water to bulge on the side facing the Moon and the opposite side. These bulges move with Earth's rotation, creating two high tides and two low tides daily. The bulges shift slightly each day, leading to gradual changes in tidal patterns over time.
        reply: Tides are caused by the gravitational forces of the Earth, Moon, and Sun, which create periodic rises and falls in sea levels. The Moon's gravitational pull generates tidal bulges, leading to high tides on the side facing the Moon and low tides on the opposite side. The Sun's weaker gravitational force also influences tides, especially during full and new moons, when its pull adds to the Moon's effect, creating higher tides. Earth's rotation causes these tidal bulges to shift slightly eastward daily, resulting in a daily tidal cycle. The rotation also affects the timing and shape of tides, as the bulges move relative to the Earth's surface, leading to two high tides and two low tides daily.
        meta: {model: "SmolLM3-3B", input: 331, output: 150, cached: 19, cost: 0.00013965, seconds: 65.1, date: "2027-01-04T14:50:04.107468Z", order: [1, 22, 23], url: "http://127.0.0.1:8811/v1/chat/completions", check: "cfaa0c"}
end: true
