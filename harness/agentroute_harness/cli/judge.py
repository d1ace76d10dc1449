"""`agentroute judge`: label recorded outcomes, and see how well the judges agree with the labels."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..text import command_line
from .failures import BadInput, NoVerdict, bad_input_exits
from .flags import keyword_option, paths_argument, record_mode, recording_options
from .running import project_config, running_user_code

if TYPE_CHECKING:
    from ..config import Config
    from ..evals.suite import Suite


@click.group()
def judge() -> None:
    """Find out how far the suites' judges can be trusted."""


@judge.command(short_help="Say of recorded outcomes whether they meet the rubric.")
@paths_argument
@keyword_option
@click.option("--model-labelled", is_flag=True, help="Say in the file and the reports that a model labelled.")
def label(paths: tuple[Path, ...], keyword: str | None, model_labelled: bool) -> None:
    """Label the recorded outcomes of the suites in each PATH (default: evals/), with one key each.

    The judge's verdict is not shown, no model is called, and each label is saved at once.
    """
    from ..evals.labels.backlog import Backlog
    from ..evals.plan import Selection, make_plan
    from .judge_screens import ask_for_labels

    screen = sys.stdout
    with _suites(paths) as (suites, config):
        backlog = Backlog(make_plan(suites, Selection(keyword), config).jobs, config)
        if not backlog.has_judges:
            raise BadInput("None of these cases has a Judge among its checks, so there is nothing to label.")
        saved = ask_for_labels(backlog, screen, by_model=model_labelled)
    if saved:
        click.echo(f"To compare the judge with them: {_record_command('judge check', paths)}")
    if backlog.unrecorded:
        click.echo(f"To record the cases that were left out: {_record_command('eval', paths)}")


@judge.command(short_help="Show how well the judges agree with your labels.")
@paths_argument
@recording_options
@click.option("--concurrency", type=click.IntRange(1), metavar="N", help="Rulings at once (8).")
def check(paths: tuple[Path, ...], record: bool, rerecord: bool, **settings: Any) -> None:
    """Run the judges of the suites in each PATH (default: evals/) on their labels, and show the agreement.

    Exits with 0 whatever the agreement, 2 on bad input, and 3 when a ruling is missing.
    """
    from ..calls.spend import SpendCap
    from ..cassettes.policy import CassettePolicy
    from ..evals.labels.rulings import check_judges
    from .judge_screens import agreement_lines

    with _suites(paths, record=record_mode(record, rerecord), **settings) as (suites, config):
        policy = CassettePolicy(
            command=_record_command("judge check", paths), spend=SpendCap(config.max_spend)
        )
        results = [check_judges(suite, config, policy) for suite in suites]
    if not any(checked.questions for checked in results):
        raise BadInput("No judge of these suites has labels. `agentroute judge label` collects them.")
    click.echo("\n".join(agreement_lines(results)))
    if any(each.problem or any(judge.unchecked_labels for judge in each.judges) for each in results):
        raise SystemExit(NoVerdict.exit_code)


@contextmanager
def _suites(paths: tuple[Path, ...], **settings: Any) -> Iterator[tuple[list[Suite], Config]]:
    """The suites in `paths`, and their project's settings with `settings` on top, for the block to run."""
    from ..evals.discovery import default_paths, find_suites

    with bad_input_exits():
        config = project_config(paths).with_flags(**settings)
        with running_user_code(config):
            yield find_suites(paths or default_paths(config.root), config.root), config


def _record_command(name: str, paths: tuple[Path, ...]) -> str:
    return command_line(["agentroute", *name.split(), *map(str, paths), "--record"])
