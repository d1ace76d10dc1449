"""Letting a subprocess use the proxy: whose calls it makes, and the variables that it is given."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import Context, copy_context
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from ..calls import current
from ..calls.chain import BlockHandler, in_live_call
from ..calls.ctrl_c import INTERRUPTED
from ..calls.errors import ErrorCassette
from ..calls.handlers import current_handlers
from ..cassettes.cassette import Cassette
from ..cassettes.tools import nested_runs
from ..http import services
from ..http.ignored import is_listed
from ..http.traffic import covering_cassette, is_loopback
from .env_files import in_other_files, in_usual_files
from .keys import stand_ins
from .server import Child, running_proxy
from .variables import pointing_at, upstreams


def admit(
    environment: dict[str, str], folder: Path, *, may_pay_unasked: bool, is_worker: bool
) -> Child | None:
    """Admit a process that is about to start here. None if its calls are none of the harness's business."""
    try:
        cassette = covering_cassette()
        is_common = current.runner.is_in_shared_setup() and not current.cassettes.everywhere()
    except current.NoActiveBlock:
        cassette, is_common = None, True
    is_owned = not is_common and bool(cassette or current.has_handlers())
    if in_live_call.get() or not (is_owned or is_common or may_pay_unasked):
        return None

    # A process with no owner is like a plain thread: its calls belong to whichever test or case is running.
    origin = services.Origin(copy_context() if is_owned else Context())
    service = services.running.common if is_common else services.Service()
    own = in_usual_files(folder) | environment
    child = Child(origin, service, cassette if is_owned else None, upstreams(own), own)
    if child.cassette:
        service.turn = services.Turn(child.cassette, origin)
    if not (is_owned or is_common):
        child.upstreams = {name: url for name, url in child.upstreams.items() if _is_remote(url)}
    child.doubts = _doubts(child.upstreams, own, folder)
    proxy = running_proxy()
    token = proxy.admit(child)
    child.variables = pointing_at(f"{proxy.url}/{token}", environment, child.upstreams)
    # What a recorded tool or function starts is not started again in a replay, so it may pay as it likes.
    if not (cassette and nested_runs(cassette.session) is not None):
        child.variables |= stand_ins(own)
    if is_owned:
        handlers = cassette.handlers if cassette else current_handlers(may_open=False)
        if block := next((each for each in handlers if isinstance(each, BlockHandler)), None):
            block.at_finish(child.disown if is_worker else lambda: proxy.dismiss(token))
            if cassette:
                block.at_finish(partial(_spare_file_if_interrupted, cassette))
    return child


def _spare_file_if_interrupted(cassette: Cassette) -> None:
    """A child that a Ctrl-C has ended says nothing of which recordings are still needed."""
    if cassette.session.policy.spend.is_held:
        cassette.keep_problem(ErrorCassette(INTERRUPTED))


def _is_remote(address: str) -> bool:
    try:
        url = urlsplit(address)
    except ValueError:
        return False
    return bool(url.hostname and not is_loopback(url.hostname)) or is_listed(url, current.record_hosts())


def _doubts(addresses: Mapping[str, str], environment: Mapping[str, str], folder: Path) -> dict[str, Path]:
    """The variables that a file of the child's own would have set otherwise, each with that file."""
    return {
        name: file
        for file, values in in_other_files(folder).items()
        for name, address in upstreams(values | dict(environment)).items()
        if addresses.get(name, address) != address
    }
