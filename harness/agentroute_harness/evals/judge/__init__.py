"""A check that asks a model.

`check` has `Judge` itself, `evidence` what it is shown, and `released` the replay of format 1's rulings.
"""

from .check import Judge, judges_among

__all__ = ["Judge", "judges_among"]
