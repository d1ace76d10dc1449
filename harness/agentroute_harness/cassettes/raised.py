"""The exception that a `recorded` function raised, as plain data and back."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from . import values
from .errors import look_alike

_OS_ERROR_SLOTS = ("errno", "strerror", "filename", "filename2")
"""`vars` does not show these."""
_KEPT_HEADERS = ("content-type", "location", "retry-after")


def store_error(error: BaseException) -> dict[str, Any]:
    """An exception as plain data: its class and text, and those of its attributes that can be stored."""
    attributes = dict(vars(error))
    if error.args != (str(error),):
        attributes["args"] = error.args
    if isinstance(error, OSError):
        attributes |= {name: part for name in _OS_ERROR_SLOTS if (part := getattr(error, name)) is not None}
    fields = values.store_what_can_be(attributes)
    stored: dict[str, Any] = {"type": values.name_of(type(error)), "message": str(error), "fields": fields}
    if isinstance(error, ExceptionGroup):
        stored["message"] = error.message
        stored["members"] = [store_error(member) for member in error.exceptions]
    response = attributes.get("response")
    if "response" not in fields and isinstance(getattr(response, "status_code", None), int):
        stored["response"] = _store_response(response)
    return stored


def restore_error(stored: dict[str, Any]) -> Exception:
    """An exception that reads like the stored one, and that an `except` of its class catches."""
    name, text = stored["type"].rpartition(":")[2].rpartition(".")[2], stored["message"]
    if "members" in stored:
        return ExceptionGroup(text, [restore_error(member) for member in stored["members"]])
    fields = values.restore(stored.get("fields", {}))
    if "response" in stored:
        import httpx

        response = stored["response"]
        fields["response"] = httpx.Response(
            response["status"], headers=response["headers"], content=response["body"]
        )
    try:
        kind = values.loaded_class(stored["type"])
    except LookupError:
        kind = Exception
    if not issubclass(kind, Exception):
        kind = Exception
    args = fields.pop("args", (text,))
    slots = {slot: fields.pop(slot) for slot in _OS_ERROR_SLOTS if slot in fields}
    for make in (lambda: kind.__new__(kind, *args), lambda: look_alike(kind, name, text)):
        try:
            error: Exception = make()
            error.args = args
            vars(error).update(fields)
            for slot, value in slots.items():
                setattr(error, slot, value)
            if str(error) == text and type(error).__name__ == name:
                return error
        except Exception:  # The class is anybody's, and may need more than was stored.
            continue
    # pydantic's ValidationError, for one, cannot be subclassed, but can still be caught as a ValueError.
    base = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    return look_alike(base, name, text)


def _store_response(response: Any) -> dict[str, Any]:
    """The parts of an HTTP error's response by which callers decide what to do about it."""
    stored = {"status": response.status_code, "headers": {}, "body": ""}
    with suppress(AttributeError, RuntimeError):  # A streamed response has no text until it is read.
        headers = response.headers
        stored["headers"] = {name: headers[name] for name in _KEPT_HEADERS if name in headers}
        stored["body"] = response.text
    return stored
