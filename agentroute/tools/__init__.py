"""Tools: functions that a model may call, and what the model is told of them."""

from .base import Approver, Tool, ToolOptions, Toolset, tool

__all__ = ["Approver", "Tool", "ToolOptions", "Toolset", "tool"]
