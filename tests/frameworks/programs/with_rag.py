from llama_index.core import Document, VectorStoreIndex
from llama_index.embeddings.openai import OpenAIEmbedding
from llama_index.llms.openai import OpenAI

from . import ANSWER, MODEL

STEPS = [ANSWER]
EMBEDDINGS = 2


def ask(instructions, question):
    documents = [Document(text="Lisbon is at 24C."), Document(text="Oslo is at 3C.")]
    index = VectorStoreIndex.from_documents(
        documents, embed_model=OpenAIEmbedding(model="text-embedding-3-small")
    )
    return str(index.as_query_engine(llm=OpenAI(model=MODEL, system_prompt=instructions)).query(question))
