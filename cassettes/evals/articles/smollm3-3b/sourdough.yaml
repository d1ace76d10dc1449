format: 2
owner: "eval articles: sourdough"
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
          - user: Explain how a sourdough starter makes bread rise.
        reply: |
          {
            "sections": [
              {
                "title": "Understanding the Sourdough Starter",
                "goal": "Describe the role of the sourdough starter in bread making and its composition."
              },
              {
                "title": "The Science Behind Fermentation",
                "goal": "Explain the chemical reactions that occur during fermentation and how they contribute to the rise of the bread."
              },
              {
                "title": "The Role of Yeast and Lactic Acid Bacteria",
                "goal": "Detail how the yeast and lactic acid bacteria in the starter interact with flour and water to produce gases that cause the bread to rise."
              },
              {
                "title": "The Impact of Starter Culture on Bread Texture",
                "goal": "Discuss how the starter affects the texture and flavor of the bread, including the role of gluten development and the production of organic acids."
              }
            ]
          }
        meta: {model: "SmolLM3-3B", input: 166, output: 193, cached: 147, cost: 0.0001407, seconds: 58.585, date: "2027-01-04T14:41:15.975493Z", order: [1, 2, 3], url: "http://127.0.0.1:8811/v1/chat/completions", check: "ea207f"}
  - agent: researcher
    order: [1, 5, 14]
    turns:
      - send:
          - user: |-
              Section: Understanding the Sourdough Starter
              Goal: Describe the role of the sourdough starter in bread making and its composition.
        reply: The sourdough starter is a symbiotic community of wild yeast and bacteria that ferments dough, producing carbon dioxide and lactic acid, which leaven and flavor the bread. It's composed of flour, water, and a small amount of salt, with a complex microbial ecosystem that thrives over time.
        meta: {model: "SmolLM3-3B", input: 81, output: 63, cached: 47, cost: 4.995e-05, seconds: 26.003, date: "2027-01-04T14:41:41.979457Z", order: [1, 6, 13], url: "http://127.0.0.1:8811/v1/chat/completions", check: "86200f"}
  - agent: researcher
    order: [1, 7, 16]
    turns:
      - send:
          - user: |-
              Section: The Science Behind Fermentation
              Goal: Explain the chemical reactions that occur during fermentation and how they contribute to the rise of the bread.
        reply: |-
          1. During fermentation, yeast converts sugars into ethanol and carbon dioxide through anaerobic respiration, producing CO2 bubbles that rise, causing dough to rise.
          2. Lactic acid bacteria produce lactic acid, which lowers pH and strengthens gluten, enhancing bread's texture and flavor.
        meta: {model: "SmolLM3-3B", input: 83, output: 58, cached: 47, cost: 4.725e-05, seconds: 44.666, date: "2027-01-04T14:42:00.643327Z", order: [1, 8, 15], url: "http://127.0.0.1:8811/v1/chat/completions", check: "ee152b"}
  - agent: researcher
    order: [1, 9, 18]
    turns:
      - send:
          - user: |-
              Section: The Role of Yeast and Lactic Acid Bacteria
              Goal: Detail how the yeast and lactic acid bacteria in the starter interact with flour and water to produce gases that cause the bread to rise.
        reply: Yeast ferments sugars in flour and water, producing carbon dioxide gas that causes the dough to rise. Lactic acid bacteria produce lactic acid, which lowers the pH and inhibits unwanted microorganisms, enhancing dough development. Together, they create an environment conducive to fermentation, leading to a lighter, more airy bread.
        meta: {model: "SmolLM3-3B", input: 97, output: 65, cached: 48, cost: 5.355e-05, seconds: 65.952, date: "2027-01-04T14:42:21.929613Z", order: [1, 10, 17], url: "http://127.0.0.1:8811/v1/chat/completions", check: "9cf509"}
  - agent: researcher
    order: [1, 11, 20]
    turns:
      - send:
          - user: |-
              Section: The Impact of Starter Culture on Bread Texture
              Goal: Discuss how the starter affects the texture and flavor of the bread, including the role of gluten development and the production of organic acids.
        reply: |-
          1. A starter, a fermented mixture of flour and water, introduces wild yeast and bacteria that produce organic acids, enhancing flavor and texture by breaking down gluten, creating a softer crumb.
          2. The starter's lactic acid and other acids tenderize the dough, allowing for a more open, airy crumb structure, while also contributing to the bread's unique, tangy flavor profile.
        meta: {model: "SmolLM3-3B", input: 93, output: 80, cached: 48, cost: 6.195e-05, seconds: 91.438, date: "2027-01-04T14:42:47.415912Z", order: [1, 12, 19], url: "http://127.0.0.1:8811/v1/chat/completions", check: "647177"}
  - agent: writer
    order: [1, 21, 24]
    turns:
      - send:
          - user: |-
              Brief:
              Explain how a sourdough starter makes bread rise.

              Notes:
              ## Understanding the Sourdough Starter
              The sourdough starter is a symbiotic community of wild yeast and bacteria that ferments dough, producing carbon dioxide and lactic acid, which leaven and flavor the bread. It's composed of flour, water, and a small amount of salt, with a complex microbial ecosystem that thrives over time.

              ## The Science Behind Fermentation
              1. During fermentation, yeast converts sugars into ethanol and carbon dioxide through anaerobic respiration, producing CO2 bubbles that rise, causing dough to rise.
              2. Lactic acid bacteria produce lactic acid, which lowers pH and strengthens gluten, enhancing bread's texture and flavor.

              ## The Role of Yeast and Lactic Acid Bacteria
              Yeast ferments sugars in flour and water, producing carbon dioxide gas that causes the dough to rise. Lactic acid bacteria produce lactic acid, which lowers the pH and inhibits unwanted microorganisms, enhancing dough development. Together, they create an environment conducive to fermentation, leading to a lighter, more airy bread.

              ## The Impact of Starter Culture on Bread Texture
              1. A starter, a fermented mixture of flour and water, introduces wild yeast and bacteria that produce organic acids, enhancing flavor and texture by breaking down gluten, creating a softer crumb.
              2. The starter's lactic acid and other acids tenderize the dough, allowing for a more open, airy crumb structure, while also contributing to the bread's unique, tangy flavor profile.
        reply: A sourdough starter is a symbiotic community of wild yeast and bacteria that ferments dough, producing carbon dioxide and lactic acid, which leaven and flavor the bread. The starter, composed of flour, water, and a small amount of salt, thrives over time, creating an environment conducive to fermentation. During fermentation, yeast converts sugars into ethanol and carbon dioxide through anaerobic respiration, producing CO2 bubbles that rise, causing the dough to rise. Lactic acid bacteria produce lactic acid, which lowers the pH and strengthens gluten, enhancing bread's texture and flavor. Together, yeast and lactic acid bacteria create an environment that allows for a lighter, more airy bread with a softer crumb and unique, tangy flavor profile.
        meta: {model: "SmolLM3-3B", input: 367, output: 153, cached: 19, cost: 0.00014685, seconds: 65.024, date: "2027-01-04T14:43:52.441608Z", order: [1, 22, 23], url: "http://127.0.0.1:8811/v1/chat/completions", check: "bf054f"}
end: true
