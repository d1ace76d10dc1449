format: 1
owner: "eval articles: vector-databases"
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
          - user: Explain why vector databases matter for RAG.
        reply: '{"sections": [{"title": "Vector Databases", "goal": "Explain the importance of vector databases for RAG"}, {"title": "Key Features", "goal": "Discuss the key features of vector databases"}, {"title": "Benefits", "goal": "Highlight the benefits of using vector databases for RAG"}]}'
        meta: {model: "SmolLM2-1.7B-Instruct", input: 149, output: 69, cached: 3, cost: 0.0000425, seconds: 13.622, date: "2027-01-02"}
  - agent: researcher
    turns:
      - send:
          - user: |-
              Section: Vector Databases
              Goal: Explain the importance of vector databases for RAG
        reply: Vector databases are crucial for RAG as they allow for efficient storage and querying of spatial data. They store data as vectors of coordinates, enabling fast and accurate spatial analysis. This is particularly important in RAG as it involves analyzing and processing large amounts of geospatial data.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 53, output: 55, cached: 3, cost: 0.0000273, seconds: 6.327, date: "2027-01-02"}
  - agent: researcher
    turns:
      - send:
          - user: |-
              Section: Key Features
              Goal: Discuss the key features of vector databases
        reply: Vector databases store data as vectors of numerical values, allowing for efficient querying and manipulation. They are particularly useful for geospatial data, such as images and 3D models. Key features include fast querying, efficient storage, and support for advanced data operations.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 50, output: 53, cached: 32, cost: 0.0000262, seconds: 16.641, date: "2027-01-02"}
  - agent: researcher
    turns:
      - send:
          - user: |-
              Section: Benefits
              Goal: Highlight the benefits of using vector databases for RAG
        reply: |-
          1. Vector databases provide fast and efficient data storage and retrieval, reducing query times and improving overall system performance.
          2. They offer advanced data management capabilities, including data compression, encryption, and data validation, ensuring data integrity and security.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 52, output: 49, cached: 32, cost: 0.0000248, seconds: 11.402, date: "2027-01-02"}
  - agent: writer
    turns:
      - send:
          - user: |-
              Brief:
              Explain why vector databases matter for RAG.

              Notes:
              ## Vector Databases
              Vector databases are crucial for RAG as they allow for efficient storage and querying of spatial data. They store data as vectors of coordinates, enabling fast and accurate spatial analysis. This is particularly important in RAG as it involves analyzing and processing large amounts of geospatial data.

              ## Key Features
              Vector databases store data as vectors of numerical values, allowing for efficient querying and manipulation. They are particularly useful for geospatial data, such as images and 3D models. Key features include fast querying, efficient storage, and support for advanced data operations.

              ## Benefits
              1. Vector databases provide fast and efficient data storage and retrieval, reducing query times and improving overall system performance.
              2. They offer advanced data management capabilities, including data compression, encryption, and data validation, ensuring data integrity and security.
        reply: Vector databases are essential for RAG as they enable efficient storage and querying of spatial data, allowing for fast and accurate spatial analysis. These databases store data as vectors of coordinates, making them ideal for geospatial data like images and 3D models. Key features include fast querying, efficient storage, and advanced data operations, providing benefits such as reduced query times, improved system performance, and data integrity and security.
        meta: {model: "SmolLM2-1.7B-Instruct", input: 221, output: 84, cached: 6, cost: 0.0000557, seconds: 13.889, date: "2027-01-02"}
end: true
