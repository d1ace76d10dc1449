"""The arguments of a `recorded` function as plain data, by which its call is matched.

Data counts by its content, and so does an object of the project's own classes. What has no content, such
as a client or a framework's context, counts by the name of its class, and is written `<Class>`. An iterator
has content that cannot be read without using it up, so it is noted for the recorder to refuse.
"""

from __future__ import annotations

import hashlib
import json
import re
from array import array
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import AsyncIterator, ItemsView, Iterator, KeysView, Mapping, ValuesView
from datetime import timezone
from email.message import Message
from functools import partial
from io import BytesIO, IOBase, StringIO
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from numbers import Number
from tempfile import SpooledTemporaryFile, _TemporaryFileWrapper
from types import FunctionType, MappingProxyType, SimpleNamespace
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import AnyUrl

from agentroute.context import Context

from ..files import digest
from ..libraries import is_own_class
from . import values

_ADDRESSES = (AnyUrl, IPv4Address, IPv6Address, IPv4Network, IPv6Network)
_KNOWN_BY_TEXT = (str, Number, range, slice, BaseException, *_ADDRESSES)
_HEADERS_OR_QUERY = re.compile("Headers|HeaderDict|QueryParams|CaseInsensitiveDict|MultiDict")
"""As HTTP libraries name their classes. Any other mapping of a library's may be a context or a store."""
_HTTP_MESSAGE = re.compile("(Prepared)?Request|Response")
_HTTP_PARTS = (
    "method",
    "url",
    "_full_url",
    "params",
    "status_code",
    "_content",
    "body",
    "data",
    "_data",
    "json",
)
"""The attributes in which httpx, requests and urllib keep them."""
_LOCAL_PORT = re.compile(r"(//(?:localhost|127[\d.]+|\[::1\])):\d+")
_LONGEST_CONTENT = 2000
"""Of an array or a file, in characters. A longer one is known by its digest."""
_CHUNK = 1 << 20


class Argument:
    """One argument of one call, described as it stood when this was made."""

    def __init__(self, name: str, value: Any) -> None:
        self.by_class = value if values.is_plain(value) else _by_class(value)
        self.parts: dict[int, tuple[Any, Any]] = {}
        """Each object inside it, and that object's description, by its `id`."""
        self.has_iterator = False
        """Whether it is an iterator, or has one in a list, tuple or dict. An object may keep its own."""
        self._name, self._value = name, value
        self._open: dict[int, type] = {}
        """The class of each object that is being read, by its `id`."""
        # A method's own object is a service, whose address or counters are no part of what it is asked.
        self._reads_objects = name != "self"
        self.description = self._describe(value)

    @property
    def has_content(self) -> bool:
        """Whether more of it counts than its class."""
        return bool(self.description != self.by_class)

    def changed_parts(self) -> dict[int, Any]:
        """The objects inside it that are no longer as they were, by their `id`."""
        now = Argument(self._name, self._value).parts
        return {key: part for key, (part, was) in self.parts.items() if key in now and now[key][1] != was}

    def _describe(self, value: Any) -> Any:
        try:
            return self._content(value, may_hold_anything=True)
        except (values.Unstorable, RecursionError):
            return _by_class(value)

    def _describe_data(self, value: Any) -> Any:
        """Raises `Unstorable` unless all of `value` is data."""
        return self._content(value, may_hold_anything=False)

    def _content(self, value: Any, *, may_hold_anything: bool) -> Any:
        if values.is_plain(value):
            return value
        if id(value) in self._open or isinstance(value, Context | type):
            raise values.Unstorable(type(value).__name__)
        if _is_plain_iterator(value) and set(self._open.values()) <= {list, tuple, dict}:
            self.has_iterator = True
        if id(value) not in self.parts:
            self._open[id(value)] = type(value)
            try:
                self.parts[id(value)] = value, self._read(value, may_hold_anything)
            finally:
                del self._open[id(value)]
        return self.parts[id(value)][1]

    def _read(self, value: Any, may_hold_anything: bool) -> Any:
        if hasattr(type(value), "__array__") and not isinstance(value, Number):
            return values.typed(value, self._array(value))
        data = _as_storable(value)
        is_own = self._reads_objects and (type(value) is SimpleNamespace or is_own_class(type(value)))
        if is_own and not values.is_storable_kind(type(data)):
            if not (held := attributes(value)):
                raise values.Unstorable(type(value).__name__)
            return values.typed(value, {name: self._describe(part) for name, part in sorted(held.items())})
        # A library's object with any part that is not data, as a framework's context is, has no content.
        is_container = may_hold_anything and isinstance(data, list | tuple | dict)
        return values.store_with(data, self._describe if is_own or is_container else self._describe_data)

    def _array(self, table: Any) -> Any:
        """The content of one of NumPy's arrays, or of a table or tensor that can give one."""
        try:
            content = self._describe(table.__array__().tolist())
        except (RuntimeError, TypeError) as error:  # A tensor on a GPU, for one, will not.
            raise values.Unstorable(type(table).__name__) from error
        text = json.dumps(content)
        return content if len(text) <= _LONGEST_CONTENT else digest(text)


def attributes(value: Any) -> dict[str, Any]:
    """An object's attributes, those in slots included."""
    state: Any = object.__getstate__(value)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**(in_dict or {}), **(in_slots or {})}


def _by_class(value: Any) -> str:
    """All that counts of a value without content. A class or a function counts by its own name."""
    named = value if isinstance(value, type | FunctionType) else type(value)
    return f"<{named.__name__}>"


def _as_storable(value: Any) -> Any:
    """The content of data that a replay could not make again, such as a `Counter`. Else `value` itself."""
    if values.is_storable_kind(type(value)):
        return value
    if isinstance(value, _KNOWN_BY_TEXT) or type(value).__name__ == "URL":  # Each client has its own.
        return str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, deque | array | UserList | KeysView | ValuesView | ItemsView):
        return list(value)
    if isinstance(value, ChainMap | UserDict | MappingProxyType):
        return dict(value)
    if isinstance(value, BytesIO | StringIO) and not value.closed:
        return value.getvalue()
    if _is_file_to_read(value):
        return _content_of_file(value)
    if isinstance(value, Message):
        return [value.items(), value.get_payload()]
    if isinstance(value, re.Pattern):
        return [value.pattern, value.flags]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, ZoneInfo | timezone):
        return str(value)
    for base in (dict, list, tuple, set):
        if isinstance(value, base):
            return base(value)
    if isinstance(value, Mapping) and _HEADERS_OR_QUERY.search(type(value).__name__):
        return [list(pair) for pair in getattr(value, "multi_items", value.items)()]
    if _HTTP_MESSAGE.fullmatch(type(value).__name__) and not is_own_class(type(value)):
        return _http_message(value) or value
    return value


def _http_message(message: Any) -> dict[str, Any]:
    """What a request or a response says. As in recorded HTTP, headers and a local port play no part."""
    held = attributes(message)  # Not its properties, which may read a stream.
    said = {name: held[name] for name in _HTTP_PARTS if held.get(name)}
    headers = getattr(message, "headers", None) if said else None
    # A form's boundary is random.
    _, _, boundary = str(headers.get("Content-Type", "") if headers else "").partition("boundary=")
    for name, part in said.items():
        if name.endswith("url"):
            said[name] = _LOCAL_PORT.sub(r"\1", str(part))
        elif isinstance(part, bytes):
            said[name] = _read_or_digest(BytesIO(part.replace(boundary.encode(), b"")))
    return said


def _is_file_to_read(value: Any) -> bool:
    """Any other file that can be written to is an output, such as a log or `sys.stdout`."""
    if isinstance(value, SpooledTemporaryFile | _TemporaryFileWrapper):
        return True
    return isinstance(value, IOBase) and not value.closed and not value.writable()


def _is_plain_iterator(value: Any) -> bool:
    """Whether `value` is a generator or another of Python's own iterators, and so stands only for items."""
    return isinstance(value, Iterator | AsyncIterator) and type(value).__module__ in ("builtins", "itertools")


def _content_of_file(file: Any) -> Any:
    """All that an open file holds, wherever its position is. The file itself if that cannot be read."""
    try:
        position = file.tell()
        try:
            file.seek(0)
            return _read_or_digest(file)
        finally:
            file.seek(position)
    except (OSError, ValueError):  # It is closed, a pipe, or not in its encoding.
        return file


def _read_or_digest(file: Any) -> str | bytes:
    chunk: str | bytes = file.read(_LONGEST_CONTENT + 1)
    if len(chunk) <= _LONGEST_CONTENT:
        return chunk
    whole = hashlib.sha256()
    while chunk:
        whole.update(chunk.encode(errors="surrogatepass") if isinstance(chunk, str) else chunk)
        chunk = file.read(_CHUNK)
    return whole.hexdigest()
