import instructor
from pydantic import BaseModel

from . import ANSWER, MODEL

STEPS = [("Report", {"text": ANSWER})]


class Report(BaseModel):
    text: str


def ask(instructions, question):
    client = instructor.from_provider(f"openai/{MODEL}")
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": question}]
    return client.create(response_model=Report, messages=messages).text
