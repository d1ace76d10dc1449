"""What a judge answers. Its schema is part of each request, so a change here makes recordings stale."""

from __future__ import annotations

from pydantic import BaseModel


# Not a dataclass, whose docstring only some versions of pydantic put in the schema.
class Ruling(BaseModel):
    """Whether the output meets the rubric."""

    reason: str
    passed: bool
