"""The hooks that give a subprocess the proxy's variables, when it is started where a cassette applies.

They run for every subprocess of every test, so this module imports the rest only once one is covered.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import Context, copy_context
from pathlib import Path
from typing import Any

from ..calls import current

__tracebackhide__ = True

_CWD_POSITION, _ENV_POSITION = 9, 10
"""Of `cwd` and `env` among the arguments of `subprocess.Popen`."""


def start_process(original: Any, process: subprocess.Popen[Any], *args: Any, **options: Any) -> None:
    """Stands in for `Popen.__init__`, through which asyncio and anyio start their subprocesses too."""
    if not _may_be_covered() or _is_our_own():
        original(process, *args, **options)
        return
    folder = args[_CWD_POSITION] if len(args) > _CWD_POSITION else options.get("cwd")
    if len(args) > _ENV_POSITION:
        with covering(process, args[_ENV_POSITION], folder) as environment:
            original(process, *args[:_ENV_POSITION], environment, *args[_ENV_POSITION + 1 :], **options)
    else:
        with covering(process, options.get("env"), folder) as environment:
            original(process, *args, **options | {"env": environment})


def run_in_shell(original: Any, command: Any) -> Any:
    """Stands in for `os.system`, which cannot be given an environment."""
    if not _may_be_covered():
        return original(command)
    code = subprocess.call(command, shell=True, close_fds=False)
    if os.name == "nt":
        return code
    return -code if code < 0 else code << 8  # As `wait` reports a signal and an exit code.


@contextmanager
def covering(
    process: subprocess.Popen[Any] | None, given: Mapping[Any, Any] | None, folder: Any = None
) -> Iterator[Any]:
    """Surround the start of `process` in `folder`. It gives the environment to use in place of `given`."""
    from ..calls.chain import BlockHandler, in_live_call
    from ..calls.handlers import current_handlers
    from ..http import services
    from ..http.traffic import covering_cassette
    from .server import Child, running_proxy
    from .variables import in_env_files, pointing_at, upstreams

    try:
        cassette, is_shared = covering_cassette(), False
    except current.NoActiveBlock:
        cassette, is_shared = None, True
    if current.runner.is_in_shared_setup() and not current.cassettes.everywhere():
        is_shared = True
    if in_live_call.get() or not (cassette or is_shared or current.has_fakes()):
        yield given
        return

    pairs = (os.environ if given is None else given).items()
    environment = {os.fsdecode(name): os.fsdecode(value) for name, value in pairs}
    # A shared process is like a plain thread: its calls belong to whichever test or case is running.
    origin = services.Origin(Context() if is_shared else copy_context())
    addresses = upstreams(in_env_files(Path(os.fsdecode(folder or "."))) | environment)
    child = Child(origin, addresses, environment, is_shared)
    proxy = running_proxy()
    token = proxy.admit(child)
    if not is_shared:
        handlers = cassette.handlers if cassette else current_handlers(may_open=False)
        if block := next((each for each in handlers if isinstance(each, BlockHandler)), None):
            block.at_finish(lambda: proxy.dismiss(token))
    yield pointing_at(f"{proxy.url}/{token}", environment, child.upstreams)
    if is_shared and process:
        services.shared.add(process)


def _may_be_covered() -> bool:
    if current.runner.is_in_shared_setup():
        return True
    try:
        return current.cassette(may_open=False) is not None or current.has_fakes()
    except current.NoActiveBlock:
        return True


def _is_our_own() -> bool:
    """Whether the harness itself is starting the process, as it does git and an eval's workers."""
    frame = sys._getframe(1)
    hooks = (__name__, "agentroute_harness.http.hooks", "subprocess")
    while frame.f_back and frame.f_globals.get("__name__") in hooks:
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).startswith("agentroute_harness.")
