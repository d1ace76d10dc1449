"""A model that plays the user: `simulator` holds the conversation, and `turns` vets what the model writes."""

from .simulator import SimulatedUser, goal_text

__all__ = ["SimulatedUser", "goal_text"]
