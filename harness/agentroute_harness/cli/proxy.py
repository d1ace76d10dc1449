"""`agentroute proxy`."""

from __future__ import annotations

import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .failures import BadInput, NoVerdict, bad_input_exits
from .flags import record_mode, recording_options

if TYPE_CHECKING:
    from ..calls.spend import SpendCap
    from ..cassettes.policy import CassetteResult, Ending

_BY_SIGNAL = 128
"""A shell's exit code for a command that a signal ended is this plus the signal's number."""


@click.command(
    short_help="Record or replay a program in any language.",
    context_settings={"allow_interspersed_args": False},
)
@click.option(
    "--cassette",
    "path",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The cassette to replay or record.",
)
@recording_options
@click.option("--model", metavar="NAME", help="Send every call to this model.")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
def proxy(
    path: Path,
    record: bool,
    rerecord: bool,
    model: str | None,
    max_spend: float | None,
    command: tuple[str, ...],
) -> None:
    """Run COMMAND, in any language, with its model calls answered from a cassette.

    Exits with the command's code. If that is 0 and a call could not be replayed or recorded, exits with 3,
    as it does whenever a recording cannot be written.
    """
    mode = record_mode(record, rerecord)
    if model is not None and not model.strip():
        raise click.UsageError("--model needs a name.")

    from ..calls.spend import SpendCap
    from ..cassettes.cassette import Cassette
    from ..cassettes.errors import ErrorCassetteWrite
    from ..cassettes.policy import CassettePolicy
    from ..config import load_config
    from ..text import command_line

    with bad_input_exits():
        config = load_config(Path.cwd()).with_flags(record=mode, max_spend=max_spend)
        options = ["--cassette", str(path), *(["--model", model] if model else []), "--record"]
        policy = CassettePolicy(
            command=command_line(["agentroute", "proxy", *options, "--", *command]),
            spend=SpendCap(config.max_spend),
            max_age=config.max_age,
        )
        cassette = Cassette(path, **config.cassette_options(), model=model, policy=policy)
        ending: Ending = "stopped"
        try:
            cassette.session.open()
            with cassette.in_use():
                code, was_signalled = _run(command, policy.spend)
            has_called = bool(cassette.replayed or cassette.spent.model_calls)
            ending = _ending(code, was_signalled=was_signalled, has_called=has_called)
        finally:
            result = cassette.close(ending)
    # A call that the provider refuses is neither replayed nor paid for, but it is in the trace.
    is_paid = bool(result.spent.model_calls or result.spent.unpriced_calls)
    saw_call = bool(is_paid or result.replayed or cassette.trace.runs)
    with suppress(OSError):  # It may go to a file on the same full disk.
        click.echo(cassette.scrubber.text(_summary(result, saw_call=saw_call)), err=True)
    if isinstance(result.error, ErrorCassetteWrite):  # If the command failed, that came of this.
        raise SystemExit(NoVerdict.exit_code)
    # A model, a cap or a replay that was asked for has had no effect on calls that went round the proxy.
    was_to_replay = not result.was_recording and cassette.unplayed > 0
    had_no_effect = not saw_call and (model is not None or max_spend is not None or was_to_replay)
    if code == 0 and (result.error or had_no_effect):
        raise SystemExit(NoVerdict.exit_code)
    raise SystemExit(code)


def _ending(code: int, *, was_signalled: bool, has_called: bool) -> Ending:
    """Only a command that made calls and ran to its end shows which old recordings can go."""
    if was_signalled:
        return "skipped in part"
    if code:
        return "crashed"
    return "passed" if has_called else "skipped in part"


def _run(command: tuple[str, ...], spend: SpendCap) -> tuple[int, bool]:
    """The command's exit code, and whether it was asked to stop, which is how a service ends."""
    from ..proxy.child_output import scrubbed_process
    from ..proxy.children import covering

    with covering(None, None) as (environment, _), ExitStack() as stack:
        try:
            process = stack.enter_context(scrubbed_process(command, environment))
        except OSError as error:
            raise BadInput(f"{command[0]} cannot be started: {error.strerror}.") from None
        return _wait_for(process, spend)


def _wait_for(process: subprocess.Popen[bytes], spend: SpendCap) -> tuple[int, bool]:
    """Like `_run`, once the command has started. A signal is passed on when its calls have landed."""
    from ..calls.ctrl_c import LandingCtrlC, wait_while_landing

    signals: list[int] = []

    def pass_on(number: int, frame: Any) -> None:
        signals.append(number)
        if not (number == signal.SIGINT and _has_terminal()):  # A terminal sends Ctrl-C to the command too.
            process.send_signal(number)

    def interrupt_once(number: int, frame: Any) -> None:
        if not signals:
            signals.append(number)
            raise KeyboardInterrupt

    handlers = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: interrupt_once}
    earlier = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        try:
            with LandingCtrlC(spend):
                process.wait()
                wait_while_landing()
        except KeyboardInterrupt:
            first = signals[0] if signals else signal.SIGINT
            for number in handlers:
                signal.signal(number, pass_on)
            pass_on(first, None)
            spend.is_held = False  # It refuses further calls. What has landed is saved, as for any stop.
        code = process.wait()
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    return code if code >= 0 else _BY_SIGNAL - code, bool(signals)


def _has_terminal() -> bool:
    return os.isatty(0) or os.isatty(2)


def _summary(result: CassetteResult, *, saw_call: bool) -> str:
    from ..files import shown
    from ..text import count, money_spent, visible

    if result.error:
        return visible(f"{type(result.error).__name__}: {result.error}")
    if not saw_call:
        return (
            "agentroute: no model call came through the proxy. If the command makes any, they went to the "
            "model: have it take its base URL from a variable such as OPENAI_BASE_URL."
        )
    parts = [f"{count(result.replayed, 'call')} replayed"]
    if result.was_recording:
        parts.append(f"{result.spent.model_calls} recorded for {money_spent(result.spent)}")
    if result.unplayed:
        parts.append(f"{result.unplayed} unplayed")
    return f"agentroute: {', '.join(parts)}, in {visible(shown(result.path))}"
