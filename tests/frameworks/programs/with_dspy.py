import sys

import dspy

from . import ANSWER, MODEL

STEPS = [f"<answer>{ANSWER}</answer>"]


def ask(instructions, question, engine="litellm"):
    # DSPy's own cache would answer in the model's place, and its default engine uses bare sockets.
    with dspy.context(lm=dspy.LM(f"openai/{MODEL}", cache=False, engine=engine)):
        return dspy.Predict(dspy.Signature("question -> answer", instructions))(question=question).answer


if __name__ == "__main__":
    print(ask(*sys.argv[1:], engine="auto"))
