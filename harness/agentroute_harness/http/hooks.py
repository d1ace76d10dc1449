"""Hooks on the HTTP clients, sockets, threads, timers and subprocesses, put in as they are imported.

They go in before any test starts, so that a user's own mocks go on over them and come off cleanly. The
pytest plugin imports this module in every test run, so it imports nothing heavy.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from importlib.machinery import ModuleSpec
from itertools import product
from types import ModuleType
from typing import Any

__tracebackhide__ = True

in_hooked_client: ContextVar[bool] = ContextVar("agentroute_in_hooked_client", default=False)
"""True inside a client whose request the harness has seen, so that the guard lets its connection be."""

# For each module: a class, or "" for the module itself, then a method, and the harness's module and function
# that stand in for that method.
_Targets = dict[str, Sequence[tuple[str, str, str, str]]]

_HTTPX = (
    ("HTTPTransport", "handle_request", "http.for_httpx", "send"),
    ("AsyncHTTPTransport", "handle_async_request", "http.for_httpx", "send_async"),
)
_CLIENTS: _Targets = {
    "httpx": _HTTPX,
    "httpx2": _HTTPX,
    "urllib3.connectionpool": (
        ("HTTPConnectionPool", "_make_request", "http.for_urllib", "make_request"),
        ("HTTPSConnectionPool", "_prepare_proxy", "http.for_urllib", "put_off_tunnel"),
    ),
    "urllib.request": (("AbstractHTTPHandler", "do_open", "http.for_urllib", "do_open"),),
    "botocore.auth": (("SigV4Auth", "add_auth", "http.for_botocore", "add_auth"),),
    "aiohttp.client": (("ClientSession", "_request", "http.for_aiohttp", "request"),),
}
_PREPARATION = (("", "get_preparation_data", "proxy.pools", "prepare_process"),)
_PROCESS_POOL = (("ProcessPoolExecutor", "submit", "proxy.pools", "use_pool"),)
_GRPC_METHODS = (
    *product(("_UnaryUnaryMultiCallable", "_StreamUnaryMultiCallable"), ("__call__", "with_call", "future")),
    ("_UnaryStreamMultiCallable", "__call__"),
    ("_SingleThreadedUnaryStreamMultiCallable", "__call__"),
    ("_StreamStreamMultiCallable", "__call__"),
)
_CURL_OPTION = ("Curl", "setopt", "http.native_clients", "set_curl_option")
_TARGETS: _Targets = {
    **_CLIENTS,
    # Not among the clients, since these have to see whether one of those is calling them.
    "http.client": (
        ("HTTPConnection", "connect", "http.for_http_client", "connect"),
        ("HTTPSConnection", "connect", "http.for_http_client", "connect"),
        ("HTTPConnection", "close", "http.for_http_client", "close"),
        ("HTTPConnection", "endheaders", "http.for_http_client", "end_headers"),
        ("HTTPConnection", "send", "http.for_http_client", "send"),
        ("HTTPConnection", "getresponse", "http.for_http_client", "get_response"),
    ),
    "httplib2": (
        ("HTTPConnectionWithTimeout", "connect", "http.for_http_client", "put_off_connecting"),
        ("HTTPSConnectionWithTimeout", "connect", "http.for_http_client", "put_off_connecting"),
    ),
    "socket": (
        ("", "getaddrinfo", "http.guard", "look_up"),
        ("socket", "connect", "http.guard", "connect"),
        ("socket", "connect_ex", "http.guard", "connect"),
        ("socket", "accept", "http.shared_threads", "accept"),
    ),
    "ssl": (
        ("SSLContext", "wrap_socket", "http.guard", "start_tls"),
        ("SSLContext", "wrap_bio", "http.guard", "start_tls"),
    ),
    "asyncio.base_events": (
        ("BaseEventLoop", "getaddrinfo", "http.guard", "look_up_in_loop"),
        ("BaseEventLoop", "call_at", "calls.timers", "call_at"),
        ("BaseEventLoop", "create_task", "calls.work_hooks", "create_task"),
    ),
    "asyncio": (("", "as_completed", "calls.permits", "start_in_order"),),
    "asyncio.locks": (
        ("Semaphore", "acquire", "calls.permits", "acquire_async"),
        ("Lock", "acquire", "calls.permits", "acquire_async"),
    ),
    "asyncio.queues": (
        ("Queue", "put_nowait", "calls.work_hooks", "put"),
        ("Queue", "get_nowait", "calls.work_hooks", "get"),
        ("Queue", "get", "calls.permits", "get_async"),
    ),
    "anyio._backends._asyncio": [
        (kind, "acquire", "calls.permits", "acquire_async")
        for kind in ("Semaphore", "Lock", "CapacityLimiter")
    ],
    "threading": (
        ("Semaphore", "acquire", "calls.permits", "acquire"),
        ("Semaphore", "__enter__", "calls.permits", "acquire"),
        ("Thread", "start", "calls.threads", "start_thread"),
        ("Thread", "_delete", "calls.threads", "end_thread"),
        ("Thread", "join", "calls.timers", "join"),
        ("Condition", "wait", "calls.timers", "wait"),
    ),
    "signal": (
        ("", "alarm", "calls.timers", "alarm"),
        ("", "setitimer", "calls.timers", "set_interval_timer"),
    ),
    "concurrent.futures.thread": (
        ("ThreadPoolExecutor", "submit", "calls.threads", "submit"),
        ("ThreadPoolExecutor", "shutdown", "calls.cancellations", "shut_down"),
        ("_WorkItem", "__init__", "calls.cancellations", "enqueue"),
    ),
    "concurrent.futures._base": (
        ("Future", "set_running_or_notify_cancel", "calls.cancellations", "start"),
        ("Future", "cancel", "calls.cancellations", "cancel"),
    ),
    "starlette.testclient": (("TestClient", "send", "http.for_starlette", "send"),),
    "langgraph.pregel._runner": (
        ("", "run_with_retry", "calls.frameworks", "run_node"),
        ("", "arun_with_retry", "calls.frameworks", "run_node_async"),
    ),
    "langchain_core.runnables.base": (
        ("", "call_func_with_variable_args", "calls.frameworks", "call_function"),
        ("", "acall_func_with_variable_args", "calls.frameworks", "call_async_function"),
    ),
    "langchain_core.retrievers": (
        ("BaseRetriever", "invoke", "calls.frameworks", "run_runnable"),
        ("BaseRetriever", "ainvoke", "calls.frameworks", "run_runnable_async"),
    ),
    "langchain_core.tools.base": (
        ("BaseTool", "run", "calls.frameworks", "run_runnable"),
        ("BaseTool", "arun", "calls.frameworks", "run_runnable_async"),
    ),
    "jwt.api_jws": (("PyJWS", "_verify_signature", "http.for_jwt", "verify"),),
    "jose.jws": (("", "_verify_signature", "http.for_jwt", "verify"),),
    "queue": (
        ("Queue", "_put", "http.shared_threads", "put"),
        ("Queue", "_get", "http.shared_threads", "get"),
        ("PriorityQueue", "_put", "http.shared_threads", "put"),
        ("PriorityQueue", "_get", "http.shared_threads", "get"),
        ("Queue", "get", "calls.permits", "get"),
        ("SimpleQueue", "get", "calls.permits", "get_simple"),
    ),
    "subprocess": (("Popen", "__init__", "proxy.children", "start_process"),),
    "os": (
        ("", "system", "proxy.children", "run_in_shell"),
        ("", "posix_spawn", "proxy.children", "spawn_process"),
        ("", "posix_spawnp", "proxy.children", "spawn_process"),
        ("", "execv", "proxy.children", "replace_process"),
        ("", "execve", "proxy.children", "replace_process"),
    ),
    "uvloop": (
        ("Loop", "subprocess_exec", "proxy.children", "start_in_loop"),
        ("Loop", "subprocess_shell", "proxy.children", "start_in_loop"),
    ),
    "multiprocessing.spawn": _PREPARATION,
    "multiprocessing.pool": (
        ("Pool", "__init__", "proxy.pools", "use_pool"),
        ("Pool", "_check_running", "proxy.pools", "use_pool"),
    ),
    "concurrent.futures.process": _PROCESS_POOL,
    "joblib.externals.loky.backend.spawn": _PREPARATION,
    "joblib.externals.loky.process_executor": _PROCESS_POOL,
    "grpc._channel": [(*method, "http.native_clients", "call_by_grpc") for method in _GRPC_METHODS],
    "grpc.aio._channel": [
        (f"{kind}MultiCallable", "__call__", "http.native_clients", "call_by_grpc")
        for kind in ("UnaryUnary", "UnaryStream", "StreamUnary", "StreamStream")
    ],
    "pycurl": (_CURL_OPTION, ("Curl", "setopt_string", "http.native_clients", "set_curl_option")),
    "curl_cffi.curl": (_CURL_OPTION,),
}
_ASYNC = ("request", "look_up_in_loop", "start_in_loop")
"""The stand-ins that are awaited, besides those whose names end in `_async`."""


def install(when: Callable[[], bool]) -> None:
    """Hook each client, now or when it is imported. While `when()` is false, a hook does nothing."""
    uninstall()
    finder = _Finder(when)
    sys.meta_path.insert(0, finder)
    for name in filter(sys.modules.get, _TARGETS):
        finder.hook(name, import_module(name))  # Waits for another thread that is still importing it.


def uninstall() -> None:
    """Undo `install`: take the finder off `sys.meta_path`, and give each client its own methods back."""
    for finder in [each for each in sys.meta_path if isinstance(each, _Finder)]:
        sys.meta_path.remove(finder)
        finder.unhook()


class _StandIn(type):
    """The type of a subclass that takes its base's name. Objects that the base has made count as its own."""

    def __instancecheck__(cls, instance: object) -> bool:
        is_users_subclass = any(isinstance(base, _StandIn) for base in cls.__bases__)
        return (
            super().__instancecheck__(instance) if is_users_subclass else isinstance(instance, cls.__bases__)
        )


class _Finder:
    """Sits first on `sys.meta_path` from `install` to `uninstall`, and hooks each client as it is loaded."""

    def __init__(self, when: Callable[[], bool]) -> None:
        self._when = when
        self._replaced: list[tuple[Any, str, Any]] = []
        """Each hooked class, the method's name, and the hook."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _TARGETS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader:
                    spec.loader = _Loader(spec, self)  # type: ignore[assignment]
                return spec
        return None

    def hook(self, name: str, module: ModuleType) -> None:
        for class_name, method, adapter, function in _TARGETS[name]:
            owner: Any = getattr(module, class_name, None) if class_name else module
            original = getattr(owner, method, None)
            if original and not any(original is hook for _, _, hook in self._replaced):
                hooked = self._hooked(original, adapter, function, is_client=name in _CLIENTS)
                try:
                    setattr(owner, method, hooked)
                except TypeError:  # A class that is written in C cannot be changed, so a subclass stands in.
                    owner = _StandIn(class_name, (owner,), {method: hooked, "__module__": name})
                    setattr(module, class_name, owner)
                self._replaced.append((owner, method, hooked))

    def unhook(self) -> None:
        # A hook that someone else has since wrapped cannot be taken out, so it is switched off.
        self._when = lambda: False
        for owner, method, hooked in reversed(self._replaced):
            if vars(owner).get(method) is hooked:
                setattr(owner, method, hooked.__wrapped__)

    def _hooked(self, original: Any, adapter: str, function: str, *, is_client: bool) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            if not self._when():
                return original(*args, **kwargs)
            return getattr(import_module(f"..{adapter}", __package__), function)(original, *args, **kwargs)

        def hook(*args: Any, **kwargs: Any) -> Any:
            with inside_client() if is_client else nullcontext():
                return call(*args, **kwargs)

        async def async_hook(*args: Any, **kwargs: Any) -> Any:
            with inside_client() if is_client else nullcontext():
                return await call(*args, **kwargs)

        return wraps(original)(async_hook if function in _ASYNC or function.endswith("_async") else hook)


@contextmanager
def inside_client() -> Iterator[None]:
    token = in_hooked_client.set(True)
    try:
        yield
    finally:
        with suppress(ValueError):  # An abandoned coroutine is closed in another context than it ran in.
            in_hooked_client.reset(token)


class _Loader:
    """Runs the real loader and then hooks the module, leaving no trace of itself on it."""

    def __init__(self, spec: ModuleSpec, finder: _Finder) -> None:
        self._spec, self._finder = spec, finder
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._finder.hook(self._spec.name, module)
