format: 1
owner: "eval articles: sourdough"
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
          - user: Explain how a sourdough starter makes bread rise.
        reply: |-
          {
            "sections": [
              {
                "title": "Introduction",
                "goal": "Explain the role of sourdough starter in bread making"
              },
              {
                "title": "The Role of Sourdough Starter in Bread Making",
                "goal": "Describe how sourdough starter contributes to the rise of bread"
              },
              {
                "title": "The Science Behind Sourdough Starter",
                "goal": "Explain the fermentation process and its impact on bread rising"
              }
            ]
          }
        meta: {model: "SmolLM2-1.7B-Instruct", input: 150, output: 110, cached: 135, cost: 0.000059, seconds: 11.128, date: "2027-01-02"}
  - agent: researcher
    turns:
      - send:
          - user: |-
              Section: Introduction
              Goal: Explain the role of sourdough starter in bread making
        reply: |-
          1. Sourdough starter is a natural, fermented mixture of yeast and bacteria that provides a unique flavor and texture to bread.
          2. It acts as a leavening agent, producing carbon dioxide gas that causes the dough to rise, while also contributing to the bread's chewy texture and tangy flavor.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 52, output: 64, cached: 32, cost: 0.0000308, seconds: 6.253, date: "2027-01-02"}
  - agent: researcher
    turns:
      - send:
          - user: |-
              Section: The Role of Sourdough Starter in Bread Making
              Goal: Describe how sourdough starter contributes to the rise of bread
        reply: |-
          1. Sourdough starter acts as a natural leavening agent, producing carbon dioxide gas that causes bread to rise.
          2. The starter's fermentation process breaks down gluten, making the bread more tender and easier to digest.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 63, output: 48, cached: 33, cost: 0.0000255, seconds: 18.901, date: "2027-01-02"}
  - agent: researcher
    turns:
      - send:
          - user: |-
              Section: The Science Behind Sourdough Starter
              Goal: Explain the fermentation process and its impact on bread rising
        reply: |-
          Fact 1: Sourdough starter is a fermented mixture of wild yeast and bacteria that break down starches into sugars, producing carbon dioxide gas and lactic acid.
          Fact 2: The fermentation process, which takes several days to weeks, enhances the bread's texture, flavor, and nutritional value, making it more digestible and nutritious.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 59, output: 68, cached: 32, cost: 0.0000331, seconds: 13.333, date: "2027-01-02"}
  - agent: writer
    turns:
      - send:
          - user: |-
              Brief:
              Explain how a sourdough starter makes bread rise.

              Notes:
              ## Introduction
              1. Sourdough starter is a natural, fermented mixture of yeast and bacteria that provides a unique flavor and texture to bread.
              2. It acts as a leavening agent, producing carbon dioxide gas that causes the dough to rise, while also contributing to the bread's chewy texture and tangy flavor.

              ## The Role of Sourdough Starter in Bread Making
              1. Sourdough starter acts as a natural leavening agent, producing carbon dioxide gas that causes bread to rise.
              2. The starter's fermentation process breaks down gluten, making the bread more tender and easier to digest.

              ## The Science Behind Sourdough Starter
              Fact 1: Sourdough starter is a fermented mixture of wild yeast and bacteria that break down starches into sugars, producing carbon dioxide gas and lactic acid.
              Fact 2: The fermentation process, which takes several days to weeks, enhances the bread's texture, flavor, and nutritional value, making it more digestible and nutritious.
        reply: Sourdough starter is a natural, fermented mixture of yeast and bacteria that provides a unique flavor and texture to bread. It acts as a leavening agent, producing carbon dioxide gas that causes the dough to rise, while also contributing to the bread's chewy texture and tangy flavor. The starter's fermentation process breaks down gluten, making the bread more tender and easier to digest. The science behind sourdough starter involves the fermentation of starches into sugars, producing carbon dioxide gas and lactic acid, which enhances the bread's texture, flavor, and nutritional value, making it more digestible and nutritious.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 259, output: 120, cached: 6, cost: 0.0000739, seconds: 19.783, date: "2027-01-02"}
end: true
