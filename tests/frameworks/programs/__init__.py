"""One small program for each framework, written as its own quick start does.

Each has `ask(instructions, question)`, which returns the answer. It finds its server through the environment.
`STEPS` is what the model is to reply, turn by turn, where that is not `CALL_THEN_ANSWER`.
"""

MODEL = "gpt-5.4-mini"
ANSWER = "It is 24C in Lisbon."
CALL_THEN_ANSWER = [("get_weather", {"city": "Lisbon"}), ANSWER]

WEATHER_TOOL = {
    "name": "get_weather",
    "description": "Return the weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}


def get_weather(city: str) -> str:
    """Return the weather in a city.

    Args:
        city: The city's name.
    """
    return f"24C in {city}"
