"""An agent runtime for OpenRouter and any OpenAI-compatible server."""

from typing import TYPE_CHECKING

from agentroute._exports import export_lazily

__all__ = [
    "PDF",
    "Agent",
    "Context",
    "ErrorAgent",
    "ErrorBudget",
    "ErrorMaxTurns",
    "ErrorModel",
    "ErrorOutput",
    "ErrorPaused",
    "ErrorResume",
    "ErrorTool",
    "Event",
    "EventOutput",
    "EventRestart",
    "EventResult",
    "EventText",
    "EventToolEnd",
    "EventToolStart",
    "HistorySlidingWindow",
    "HistorySummarize",
    "HistoryTruncate",
    "Image",
    "Memory",
    "MemorySQLite",
    "Message",
    "Model",
    "Reply",
    "Request",
    "Result",
    "Retry",
    "Settings",
    "Tool",
    "ToolCall",
    "Usage",
    "pause",
    "recorded",
    "resolve_model",
    "tool",
]

if TYPE_CHECKING:
    from .agent import Agent
    from .approval import pause
    from .context import Context
    from .errors import (
        ErrorAgent,
        ErrorBudget,
        ErrorMaxTurns,
        ErrorModel,
        ErrorOutput,
        ErrorPaused,
        ErrorResume,
        ErrorTool,
        Retry,
    )
    from .events import Event, EventOutput, EventRestart, EventResult, EventText, EventToolEnd, EventToolStart
    from .memory.history import HistorySlidingWindow, HistorySummarize, HistoryTruncate
    from .memory.store import Memory, MemorySQLite
    from .models.base import Message, Model, Reply, Request
    from .models.resolve import resolve_model
    from .models.settings import Settings
    from .prompt import PDF, Image
    from .recording import recorded
    from .result import Result
    from .run import ToolCall
    from .tools import Tool, tool
    from .usage import Usage
else:
    export_lazily(
        __name__,
        {
            ".agent": "Agent",
            ".approval": "pause",
            ".context": "Context",
            ".errors": "ErrorAgent ErrorBudget ErrorMaxTurns ErrorModel ErrorOutput ErrorPaused "
            "ErrorResume ErrorTool Retry",
            ".events": "Event EventOutput EventRestart EventResult EventText EventToolEnd EventToolStart",
            ".memory.history": "HistorySlidingWindow HistorySummarize HistoryTruncate",
            ".memory.store": "Memory MemorySQLite",
            ".models.base": "Message Model Reply Request",
            ".models.resolve": "resolve_model",
            ".models.settings": "Settings",
            ".prompt": "PDF Image",
            ".recording": "recorded",
            ".result": "Result",
            ".run": "ToolCall",
            ".tools": "Tool tool",
            ".usage": "Usage",
        },
    )
