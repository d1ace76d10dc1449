from google import genai
from google.genai import types

from . import get_weather


def ask(instructions, question):
    config = types.GenerateContentConfig(system_instruction=instructions, tools=[get_weather])
    with genai.Client() as client:
        return client.models.generate_content(model="gemini-2.5-flash", contents=question, config=config).text
