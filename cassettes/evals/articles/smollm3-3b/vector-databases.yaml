format: 2
owner: "eval articles: vector-databases"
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
          - user: Explain why vector databases matter for RAG.
        reply: |
          {
            "sections": [
              {
                "title": "Understanding RAG",
                "goal": "Define RAG (Relevance And Graph) and its role in information retrieval systems."
              },
              {
                "title": "Challenges in RAG",
                "goal": "Identify the challenges in RAG, such as handling large-scale data and complex queries."
              },
              {
                "title": "Role of Vector Databases",
                "goal": "Explain how vector databases can address the challenges in RAG by efficiently handling high-dimensional data and providing fast search capabilities."
              },
              {
                "title": "Benefits of Vector Databases",
                "goal": "Highlight the benefits of using vector databases in RAG, including improved query performance, reduced storage costs, and enhanced scalability."
              }
            ]
          }
        meta: {model: "SmolLM3-3B", input: 164, output: 175, cached: 19, cost: 0.0001296, seconds: 95.509, date: "2027-01-04T14:38:18.249539Z", order: [1, 2, 3], url: "http://127.0.0.1:8811/v1/chat/completions", check: "ba8bc8"}
  - agent: researcher
    order: [1, 5, 18]
    turns:
      - send:
          - user: |-
              Section: Understanding RAG
              Goal: Define RAG (Relevance And Graph) and its role in information retrieval systems.
        reply: RAG (Relevance And Graph) is a query processing technique used in information retrieval systems to improve search accuracy by combining relevance ranking with graph-based reasoning. It enhances search results by analyzing relationships between documents and queries, providing more precise and contextually relevant information.
        meta: {model: "SmolLM3-3B", input: 79, output: 53, cached: 47, cost: 4.365e-05, seconds: 59.1, date: "2027-01-04T14:39:17.355279Z", order: [1, 6, 17], url: "http://127.0.0.1:8811/v1/chat/completions", check: "a6ffb6"}
  - agent: researcher
    order: [1, 7, 14]
    turns:
      - send:
          - user: |-
              Section: Challenges in RAG
              Goal: Identify the challenges in RAG, such as handling large-scale data and complex queries.
        reply: |-
          1. Handling large-scale data: RAG systems struggle with managing vast amounts of information, requiring efficient data storage and retrieval mechanisms.
          2. Complex queries: RAG must process intricate queries, balancing accuracy with computational efficiency to ensure timely responses.
        meta: {model: "SmolLM3-3B", input: 80, output: 49, cached: 19, cost: 4.14e-05, seconds: 21.567, date: "2027-01-04T14:38:39.823204Z", order: [1, 8, 13], url: "http://127.0.0.1:8811/v1/chat/completions", check: "3a3836"}
  - agent: researcher
    order: [1, 9, 16]
    turns:
      - send:
          - user: |-
              Section: Role of Vector Databases
              Goal: Explain how vector databases can address the challenges in RAG by efficiently handling high-dimensional data and providing fast search capabilities.
        reply: Vector databases efficiently handle high-dimensional data by storing vectors in a compressed format, enabling fast search. They provide fast search capabilities through optimized similarity search algorithms, allowing rapid retrieval of relevant vectors from large datasets. This makes them ideal for RAG systems, which require quick access to relevant information.
        meta: {model: "SmolLM3-3B", input: 87, output: 58, cached: 47, cost: 4.785e-05, seconds: 41.581, date: "2027-01-04T14:38:59.837798Z", order: [1, 10, 15], url: "http://127.0.0.1:8811/v1/chat/completions", check: "d4e0b1"}
  - agent: researcher
    order: [1, 11, 20]
    turns:
      - send:
          - user: |-
              Section: Benefits of Vector Databases
              Goal: Highlight the benefits of using vector databases in RAG, including improved query performance, reduced storage costs, and enhanced scalability.
        reply: |-
          1. Vector databases enable faster, more efficient search by directly comparing vectors, leading to improved query performance in RAG systems.
          2. They reduce storage costs by storing only the relevant vector data, eliminating redundant information and optimizing data usage.
        meta: {model: "SmolLM3-3B", input: 88, output: 48, cached: 47, cost: 4.2e-05, seconds: 74.63, date: "2027-01-04T14:39:32.887319Z", order: [1, 12, 19], url: "http://127.0.0.1:8811/v1/chat/completions", check: "09582e"}
  - agent: writer
    order: [1, 21, 24]
    turns:
      - send:
          - user: |-
              Brief:
              Explain why vector databases matter for RAG.

              Notes:
              ## Understanding RAG
              RAG (Relevance And Graph) is a query processing technique used in information retrieval systems to improve search accuracy by combining relevance ranking with graph-based reasoning. It enhances search results by analyzing relationships between documents and queries, providing more precise and contextually relevant information.

              ## Challenges in RAG
              1. Handling large-scale data: RAG systems struggle with managing vast amounts of information, requiring efficient data storage and retrieval mechanisms.
              2. Complex queries: RAG must process intricate queries, balancing accuracy with computational efficiency to ensure timely responses.

              ## Role of Vector Databases
              Vector databases efficiently handle high-dimensional data by storing vectors in a compressed format, enabling fast search. They provide fast search capabilities through optimized similarity search algorithms, allowing rapid retrieval of relevant vectors from large datasets. This makes them ideal for RAG systems, which require quick access to relevant information.

              ## Benefits of Vector Databases
              1. Vector databases enable faster, more efficient search by directly comparing vectors, leading to improved query performance in RAG systems.
              2. They reduce storage costs by storing only the relevant vector data, eliminating redundant information and optimizing data usage.
        reply: Vector databases are crucial for RAG systems as they efficiently handle large-scale data and complex queries by storing vectors in a compressed format, enabling fast search and retrieval. Their optimized similarity search algorithms allow rapid access to relevant information, enhancing search accuracy and providing contextually relevant results. Vector databases also reduce storage costs by storing only necessary data, improving data usage and query performance in RAG systems. Overall, they significantly enhance the efficiency and accuracy of RAG by providing faster, more precise search capabilities.
        meta: {model: "SmolLM3-3B", input: 294, output: 99, cached: 19, cost: 0.0001035, seconds: 44.443, date: "2027-01-04T14:40:17.331269Z", order: [1, 22, 23], url: "http://127.0.0.1:8811/v1/chat/completions", check: "2b0fe1"}
end: true
