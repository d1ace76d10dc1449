"""The hooks that give a subprocess the proxy's variables, when it is started where a cassette applies.

They run for every subprocess of every test, so this module imports the rest only once one is covered.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..calls import current
from ..calls.errors import ErrorCassette
from ..http import hooks
from ..http.guard import is_recorded_as_a_whole
from .env_files import in_usual_files
from .keys import has_model_key, stand_ins

if TYPE_CHECKING:
    from .server import Child

__tracebackhide__ = True

_CWD_POSITION, _ENV_POSITION = 9, 10
"""Of `cwd` and `env` among the arguments of `subprocess.Popen`."""


def start_process(original: Any, process: subprocess.Popen[Any], *args: Any, **options: Any) -> None:
    """Stands in for `Popen.__init__`, through which asyncio and anyio start their subprocesses too."""
    if _is_our_own():
        original(process, *args, **options)
        return
    folder = args[_CWD_POSITION] if len(args) > _CWD_POSITION else options.get("cwd")
    if len(args) > _ENV_POSITION:
        with covering(process, args[_ENV_POSITION], folder) as (environment, _):
            original(process, *args[:_ENV_POSITION], environment, *args[_ENV_POSITION + 1 :], **options)
    else:
        with covering(process, options.get("env"), folder) as (environment, _):
            original(process, *args, **options | {"env": environment})


async def start_in_loop(original: Any, loop: object, *args: Any, **options: Any) -> Any:
    """Stands in for uvloop's two methods that start a process, which use no `Popen`."""
    with covering(None, options.get("env"), options.get("cwd")) as (environment, _):
        return await original(loop, *args, **options | {"env": environment})


def run_in_shell(original: Any, command: Any) -> Any:
    """Stands in for `os.system`, which cannot be given an environment."""
    if not _may_be_covered(_as_text(None)):
        return original(command)
    code = subprocess.call(command, shell=True, close_fds=False)
    if os.name == "nt":
        return code
    return -code if code < 0 else code << 8  # As `wait` reports a signal and an exit code.


def spawn_process(original: Any, path: Any, arguments: Any, given: Any, /, **options: Any) -> Any:
    """Stands in for `os.posix_spawn` and `os.posix_spawnp`."""
    if _caller(besides=()) == "subprocess":  # `start_process` has seen to this one.
        return original(path, arguments, given, **options)
    with covering(None, given) as (environment, _):
        return original(path, arguments, environment, **options)


def replace_process(original: Any, path: Any, argv: Any, env: Any = None) -> Any:
    """Stands in for `os.execv` and `os.execve`, which follow a fork in pexpect, `pty` and `os.spawn*`.

    A forked process can admit nobody to its parent's proxy, so the program only loses its keys.
    """
    environment = _as_text(env)
    if _may_be_covered(environment) and not is_recorded_as_a_whole(_open_cassettes()):
        missing = stand_ins(in_usual_files(Path()) | environment).items() - environment.items()
        if missing:
            return os.execve(path, argv, environment | dict(missing))
    return original(path, argv) if env is None else original(path, argv, env)


@contextmanager
def covering(
    process: subprocess.Popen[Any] | None,
    given: Mapping[Any, Any] | None,
    folder: Any = None,
    *,
    is_worker: bool = False,
) -> Iterator[tuple[Any, Child | None]]:
    """Surround the start of `process` in `folder`. It gives the environment to use in place of `given`.

    With it comes the proxy's record of the process, or None if that is left alone. A pool's worker may go on
    calling after the block that started it has ended.
    """
    environment, place = _as_text(given), Path(os.fsdecode(folder or "."))
    child = None
    try:
        may_pay_unasked = _may_pay_unasked(environment, place)
        if may_pay_unasked or _may_be_in_a_block():
            from .admission import admit

            child = admit(environment, place, may_pay_unasked=may_pay_unasked, is_worker=is_worker)
    except ErrorCassette as error:
        for cassette in _open_cassettes():
            cassette.keep_problem(error)
        raise
    if child is None:
        yield given, None
        return
    yield child.variables, child
    if process:
        from ..http import services

        services.running.add(process, child.service)


def _as_text(given: Mapping[Any, Any] | None) -> dict[str, str]:
    pairs = (os.environ if given is None else given).items()
    return {os.fsdecode(name): os.fsdecode(value) for name, value in pairs}


def _may_be_covered(environment: Mapping[str, str]) -> bool:
    return _may_be_in_a_block() or _may_pay_unasked(environment, Path())


def _may_pay_unasked(environment: Mapping[str, str], folder: Path) -> bool:
    """Whether to cover the remote model calls of a process, though its test has not asked for a cassette."""
    runner = current.runner
    if not runner.covers_subprocesses():
        return False
    return runner.uses_cassettes() or has_model_key(in_usual_files(folder) | dict(environment))


def _may_be_in_a_block() -> bool:
    if current.runner.is_in_shared_setup():
        return True
    try:
        return current.cassette(may_open=False) is not None or current.has_handlers()
    except current.NoActiveBlock:
        return True


def _open_cassettes() -> list[current.OpenCassette]:
    try:
        cassette = current.cassette(may_open=False)
    except current.NoActiveBlock:
        return current.cassettes.everywhere()
    return [cassette] if cassette else []


def _is_our_own() -> bool:
    """Whether the harness itself is starting the process, as it does git and an eval's workers."""
    return _caller(besides=("subprocess",)).startswith("agentroute_harness.")


def _caller(*, besides: tuple[str, ...]) -> str:
    """The name of the nearest module on the stack, other than the hooks' own and those in `besides`."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") in (__name__, hooks.__name__, *besides):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__"))
